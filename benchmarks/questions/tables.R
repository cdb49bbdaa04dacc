# Writes the benchmark's real tables, complete rows only, with the response last.
#     Rscript tables.R FOLDER

folder <- commandArgs(TRUE)[1]

export <- function(name, package, family, response, drop = NULL, change = identity) {
  found <- new.env()
  data(list = if (package == "survival") "cancer" else name, package = package, envir = found)
  table <- na.omit(change(as.data.frame(found[[name]])))
  table <- table[c(setdiff(names(table), c(response, drop)), response)]
  write.csv(table, file.path(folder, paste0(family, "-", name, ".csv")), row.names = FALSE)
}

export("mtcars", "datasets", "gaussian", "mpg")
export("swiss", "datasets", "gaussian", "Fertility")
export("airquality", "datasets", "gaussian", "Ozone")
export("UScrime", "MASS", "gaussian", "y")
export("diabetes", "lars", "gaussian", "y", change = function(d) data.frame(unclass(d$x), y = d$y))
export("concrete", "modeldata", "gaussian", "compressive_strength")
export("Sacramento", "modeldata", "gaussian", "price", c("city", "zip"))
export("biomass", "modeldata", "gaussian", "HHV", c("sample", "dataset"))
export("penguins", "modeldata", "gaussian", "body_mass_g")
export("Pima.tr", "MASS", "binomial", "type")
export("biopsy", "MASS", "binomial", "class", "ID")
export("credit_data", "modeldata", "binomial", "Status", c("Home", "Marital"))
export("mlc_churn", "modeldata", "binomial", "churn", "state")
export("birthwt", "MASS", "binomial", "low", "bwt")
export("quine", "MASS", "poisson", "Days")
export("quakes", "datasets", "poisson", "stations")
export("iris", "datasets", "multinomial", "Species")
export("hpc_data", "modeldata", "multinomial", "class", c("protocol", "day"))
export("veteran", "survival", "cox", c("time", "status"))
export("gbsg", "survival", "cox", c("rfstime", "status"), "pid")
