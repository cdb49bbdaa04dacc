import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from parity.errors import InputError
from parity.oracle import environments

PARITY = Path(sys.executable).with_name("parity")


def parity(*arguments, program=(PARITY,), **variables):
    env = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run([*program, *arguments], env=env, capture_output=True, text=True)


def test_installs_survive_interruption_and_each_other(tmp_path):
    cache = tmp_path / "my caché"
    env = os.environ | {"PARITY_CACHE_DIR": str(cache)}
    install = [PARITY, "oracle", "install"]
    with subprocess.Popen(install, env=env) as first:
        while first.poll() is None and not (cache / "r" / "glmnet-5.0" / "lib").exists():
            time.sleep(0.005)
        first.send_signal(signal.SIGKILL)
    assert "None installed" in parity("oracle", "list", PARITY_CACHE_DIR=cache).stdout

    rivals = [
        subprocess.Popen(install, env=env, stderr=subprocess.PIPE, text=True) for _ in range(2)
    ]
    said = [rival.communicate()[1] for rival in rivals]
    assert [rival.returncode for rival in rivals] == [0, 0], said
    assert sum("Installing" in text for text in said) == 1
    assert "glmnet 5.0" in parity("oracle", "list", PARITY_CACHE_DIR=cache).stdout

    assert parity("oracle", "remove", "5.0", PARITY_CACHE_DIR=cache).returncode == 0
    assert not (cache / "r" / "glmnet-5.0").exists()
    assert parity("oracle", "remove", "5.0", PARITY_CACHE_DIR=cache).returncode == 2


def test_an_oracle_that_cannot_be_installed_is_exit_3(tmp_path):
    (tmp_path / "file").touch()
    done = parity("check", "--oracle", "live", PARITY_CACHE_DIR=tmp_path / "file")
    assert done.returncode == 3 and "parity oracle install" in done.stderr
    assert "PASS" not in done.stdout and "Traceback" not in done.stderr


def test_a_version_that_does_not_exist_leaves_nothing(tmp_path):
    done = parity("oracle", "install", "0.0-1", PARITY_CACHE_DIR=tmp_path)
    assert done.returncode == 3 and not (tmp_path / "r" / "glmnet-0.0-1").exists()


def test_a_missing_system_r_is_exit_3_with_the_remedy():
    done = parity("check", "--glmnet", "system", R_HOME="/no/such/R")
    assert done.returncode == 3 and "`r` extra" in done.stderr


@pytest.mark.parametrize("version", ["../x", "5", "5.0; rm", ""])
def test_a_version_is_never_a_path(version):
    with pytest.raises(InputError):
        environments.remove(version)


def test_spellings_of_one_version_agree():
    assert {environments.check_version(v) for v in ("4.1-10", "4.1_10", "4.1.10")} == {"4.1-10"}
