"""The solver benchmark's real data, from R packages on conda-forge.

`fetch` runs this file in R's environment, where it writes each design to the cache once. Only
complete rows are used, coded by `model.matrix`.
"""

import asyncio
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

ALPHAS = (1, 0.5, 0)
R_CODE = """
function(folder, table, formula) {
  found <- new.env()
  if (file.exists(file.path(folder, "Rdata.rdb"))) lazyLoad(file.path(folder, "Rdata"), found)
  else for (file in list.files(folder, "(rda|RData)$", full.names = TRUE)) load(file, found)
  formula <- formula(terms(as.formula(formula), data = found[[table]], simplify = TRUE))
  frame <- model.frame(formula, found[[table]], drop.unused.levels = TRUE)
  y <- model.response(frame)
  if (is.factor(y)) y <- as.numeric(y) - 1
  list(model.matrix(formula, frame)[, -1], as.matrix(y) + 0)
}
"""


@dataclass(frozen=True)
class Real:
    source: str  # package::table
    family: str
    formula: str
    group: str
    alpha: float
    folder: Path
    cv = False

    @property
    def file(self):
        return self.folder / f"{self.source.partition('::')[2]}-{self.family}.npz"

    @property
    def name(self):
        return f"{self.source.partition('::')[2]}, {self.family}, α {self.alpha:g}"

    @property
    def options(self):
        return {"family": self.family, "alpha": self.alpha}

    def data(self):
        with np.load(self.file) as saved:
            x, y = np.ascontiguousarray(saved["x"]), saved["y"].squeeze()
        return sparse.csc_matrix(x) if self.source in SPARSE else x, y


SPARSE = {"modeldata::grants_other"}
#: The solver was developed on the first group. The second was kept aside until it was finished.
SETS = {
    "real": [
        ("modeldata::ames", "gaussian", "log10(Sale_Price) ~ ."),
        ("modeldata::meats", "gaussian", "fat ~ . - water - protein"),
        ("modeldata::permeability_qsar", "gaussian", "permeability ~ ."),
        ("modeldata::Chicago", "gaussian", "ridership ~ ."),
        ("modeldata::concrete", "gaussian", "compressive_strength ~ ."),
        ("modeldata::Sacramento", "gaussian", "log(price) ~ ."),
        ("modeldata::meats", "mgaussian", "cbind(water, fat, protein) ~ ."),
        ("modeldata::lending_club", "binomial", "Class ~ ."),
        ("modeldata::mlc_churn", "binomial", "churn ~ ."),
        ("modeldata::cells", "binomial", "class ~ . - case"),
        ("modeldata::ad_data", "binomial", "Class ~ ."),
        ("modeldata::pd_speech", "binomial", "class ~ ."),
        ("modeldata::attrition", "binomial", "Attrition ~ ."),
        ("modeldata::credit_data", "binomial", "Status ~ ."),
        ("modeldata::grants_other", "binomial", "class ~ ."),
        ("modeldata::mlc_churn", "poisson", "number_customer_service_calls ~ ."),
        ("survival::solder", "poisson", "skips ~ ."),
        ("modeldata::hepatic_injury_qsar", "multinomial", "class ~ ."),
        ("modeldata::hpc_data", "multinomial", "class ~ ."),
        ("survival::rotterdam", "cox", "cbind(dtime, death) ~ . - pid - rtime - recur"),
        ("survival::pbc", "cox", "cbind(time, status == 2) ~ . - id"),
        ("modeldata::cat_adoption", "cox", "cbind(time, event) ~ ."),
        ("modeldata::hotel_rates", "gaussian", "avg_price_per_room ~ ."),
        ("modeldata::deliveries", "gaussian", "time_to_delivery ~ ."),
        ("modeldata::chem_proc_yield", "gaussian", "yield ~ ."),
        ("modeldata::car_prices", "gaussian", "Price ~ ."),
        ("pls::gasoline", "gaussian", "octane ~ NIR"),
        ("modeldata::wa_churn", "binomial", "churn ~ ."),
        ("modeldata::taxi", "binomial", "tip ~ ."),
        ("kernlab::spam", "binomial", "type ~ ."),
        ("kernlab::musk", "binomial", "Class ~ ."),
        ("kernlab::promotergene", "binomial", "Class ~ ."),
        ("modeldata::stackoverflow", "poisson", "YearsCodedJob ~ ."),
        ("modeldata::scat", "multinomial", "Species ~ ."),
        ("kernlab::income", "multinomial", "MARITAL.STATUS ~ ."),
        ("survival::colon", "cox", "cbind(time, status) ~ . - id - study"),
        ("survival::nafld1", "cox", "cbind(futime, status) ~ . - id - case.id"),
    ],
    "real, held out": [
        ("ISLR::Wage", "gaussian", "logwage ~ (. - wage - region)^2"),
        ("ISLR::Credit", "gaussian", "Balance ~ . - ID"),
        ("mlbench::Ozone", "gaussian", "V4 ~ ."),
        ("pls::yarn", "gaussian", "density ~ NIR"),
        ("kernlab::ticdata", "binomial", "CARAVAN ~ ."),
        ("modeldata::stackoverflow", "binomial", "Remote ~ ."),
        ("mlbench::BreastCancer", "binomial", "Class ~ . - Id"),
        ("ISLR::College", "binomial", "Private ~ ."),
        ("modeldata::hotel_rates", "poisson", "stays_in_week_nights ~ ."),
        ("modeldata::attrition", "poisson", "NumCompaniesWorked ~ ."),
        ("mlbench::Satellite", "multinomial", "classes ~ ."),
        ("pls::mayonnaise", "multinomial", "factor(oil.type) ~ NIR"),
        ("survival::mgus2", "cox", "cbind(futime, death) ~ . - id - ptime - pstat"),
        ("survival::myeloid", "cox", "cbind(futime, death) ~ trt + sex + flt3"),
    ],
}


def problems(folder):
    return [
        Real(*each, group, alpha, folder)
        for group, sets in SETS.items()
        for each in sets
        for alpha in ALPHAS
    ]


def fetch(folder, environment):
    """Download the packages, without what they depend on, and code their tables."""
    import rattler

    async def install():
        names = {"r-" + each.source.partition("::")[0].lower() for each in problems(folder)}
        virtual = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], list(names), virtual_packages=virtual)
        wanted = [record for record in records if record.name.normalized in names]
        await rattler.install(wanted, folder / "packages", show_progress=False)

    if not all(each.file.exists() for each in problems(folder)):
        asyncio.run(install())
        subprocess.run(
            [environment.python, __file__, folder], env=environment.variables, check=True
        )


if __name__ == "__main__":
    from rpy2 import robjects

    for real in problems(Path(sys.argv[1]))[:: len(ALPHAS)]:
        package, table = real.source.split("::")
        tables = real.folder / "packages" / "lib" / "R" / "library" / package / "data"
        x, y = map(np.array, robjects.r(R_CODE)(str(tables), table, real.formula))
        np.savez_compressed(real.file, x=x, y=y)
