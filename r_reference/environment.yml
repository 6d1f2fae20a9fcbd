# R with the packages that irtQ, eatPrep, the live tests and the benchmark use.
# irtQ, eatPrep and rpy2 are installed separately: see README.md.
name: pyirtq-r
channels:
  - conda-forge
dependencies:
  - r-base=4.5
  - r-bit64
  - r-checkmate
  - r-cli
  - r-dplyr
  - r-ggplot2
  - r-gridextra
  - r-haven
  - r-irr
  - r-janitor
  - r-matrix
  - r-mirt
  - r-ordinal
  - r-psych
  - r-purrr
  - r-reshape2
  - r-rfast
  - r-rlang
  - r-sirt
  - r-statmod
  - r-survey
  - r-tam
  - r-tibble
  - r-tidyr
