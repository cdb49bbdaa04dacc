import asyncio
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from parity import check
from parity.errors import InputError, OracleUnavailable
from parity.oracle import environments

PARITY = Path(sys.executable).with_name("parity")
ONE_CASE = "core/candy/alpha:1/standardize:true"


def parity(*arguments, **variables):
    env = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run([PARITY, *arguments], env=env, capture_output=True, text=True)


def test_installs_survive_interruption_each_other_and_a_move(tmp_path):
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

    cache = cache.rename(tmp_path / "another runner")
    done = parity("check", "--oracle", "live", "-k", ONE_CASE, PARITY_CACHE_DIR=cache)
    assert done.returncode == 0 and "Installing" in done.stderr, done.stderr

    assert parity("oracle", "remove", "5.0", PARITY_CACHE_DIR=cache).returncode == 0
    assert not (cache / "r" / "glmnet-5.0").exists()
    assert parity("oracle", "remove", "5.0", PARITY_CACHE_DIR=cache).returncode == 2


def test_an_oracle_that_cannot_be_installed_is_exit_3(tmp_path):
    (tmp_path / "file").touch()
    done = parity("check", "--oracle", "live", PARITY_CACHE_DIR=tmp_path / "file")
    assert done.returncode == 3 and "parity oracle install" in done.stderr
    assert "PASS" not in done.stdout and "Traceback" not in done.stderr


def test_too_old_a_version_is_named_and_leaves_nothing_even_from_a_notebook(tmp_path, monkeypatch):
    async def cell():
        environments.install("4.1-1")

    monkeypatch.setenv("PARITY_CACHE_DIR", str(tmp_path))
    with pytest.raises(OracleUnavailable, match=r"no glmnet 4\.1-1 for .* R 4\.2"):
        asyncio.run(cell())
    assert not (tmp_path / "r" / "glmnet-4.1-1").exists()


def test_with_no_network_recordings_work_and_live_is_exit_3(tmp_path):
    with socket.socket() as closed:  # bound but not listening, so it refuses every connection
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        offline = {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
        offline |= {"PARITY_CACHE_DIR": tmp_path, "RATTLER_CACHE_DIR": tmp_path / "packages"}
        assert parity("check", "-k", "candy", **offline).returncode == 0
        done = parity("check", "--oracle", "live", "-j", "1", **offline)
    assert done.returncode == 3 and "conda-forge to be reachable" in done.stderr


def test_system_is_the_r_that_this_interpreter_finds(monkeypatch):
    theirs = environments.environment("4.1-10")
    monkeypatch.setattr(sys, "executable", str(theirs.python))
    monkeypatch.setenv("R_HOME", theirs.variables["R_HOME"])
    report = check(k="warpbreaks", glmnet="system", jobs=1)
    assert report.passed and (report.oracle.source, report.oracle.glmnet) == ("live", "4.1-10")


def test_a_missing_system_r_is_exit_3_with_the_remedy():
    done = parity("check", "--glmnet", "system", R_HOME="/no/such/R")
    assert done.returncode == 3 and "`r` extra" in done.stderr


@pytest.mark.parametrize("version", ["../x", "5", "5.0; rm", ""])
def test_a_version_is_never_a_path(version):
    with pytest.raises(InputError):
        environments.remove(version)


def test_spellings_of_one_version_agree():
    assert {environments.check_version(v) for v in ("4.1-10", "4.1_10", "4.1.10")} == {"4.1-10"}
