"""Item analysis, IRT and cut scores with the signatures and numbers of R's irtQ and eatPrep."""

lazy from pyirtq.calibration.est_irt import est_irt
lazy from pyirtq.calibration.est_item import est_item
lazy from pyirtq.calibration.est_mg import est_mg
lazy from pyirtq.calibration.fipc import shape_df_fipc
lazy from pyirtq.classical.booklets import ctt_by_booklet
lazy from pyirtq.classical.ctt import ctt
lazy from pyirtq.classical.distractors import ctt_distr
lazy from pyirtq.classical.frequencies import freq_score
lazy from pyirtq.classical.key_check import check_key
lazy from pyirtq.classical.keyed import score_resp
lazy from pyirtq.classical.reliability import alpha_interval
lazy from pyirtq.classification.accuracy import cac_lee, cac_rud
lazy from pyirtq.classification.impact import cut_impact
lazy from pyirtq.core.config import config_context, get_config, set_config
lazy from pyirtq.core.errors import (
    ConvergenceWarning,
    DataWarning,
    InputError,
    PyirtqWarning,
    ResultWarning,
)
lazy from pyirtq.core.result import Result
lazy from pyirtq.cuts.angoff.angoff import compute_cuts_angoff
lazy from pyirtq.cuts.bookmark.bookmark import compute_cuts_bookmark
lazy from pyirtq.cuts.idm.mapt import computeCutsIDMMAPT
lazy from pyirtq.cuts.idm.moving_average import computeCutsIDM
lazy from pyirtq.cuts.idm.ordinal import computeCutsIDMOrdinal
lazy from pyirtq.cuts.intervals import cut_intervals, rater_influence
lazy from pyirtq.cuts.pairwise_agreement import meanAgree, meanKappa
lazy from pyirtq.datasets.exam import load_example_exam
lazy from pyirtq.datasets.examples import load_lsat6, load_rating_panel
lazy from pyirtq.diagnostics.booklets import sx2_by_booklet
lazy from pyirtq.diagnostics.comparison import compare_fits
lazy from pyirtq.diagnostics.irtfit import irtfit
lazy from pyirtq.diagnostics.m2 import compute_m2
lazy from pyirtq.diagnostics.person_fit import compute_person_fit
lazy from pyirtq.diagnostics.q3 import compute_q3
lazy from pyirtq.diagnostics.reliability import compute_reliability
lazy from pyirtq.diagnostics.residual_fit import compute_residual_fit
lazy from pyirtq.diagnostics.sx2 import sx2_fit
lazy from pyirtq.dif.catsib import catsib
lazy from pyirtq.dif.crdif import crdif
lazy from pyirtq.dif.grdif import grdif
lazy from pyirtq.dif.mantel_haenszel import compute_mantel_haenszel
lazy from pyirtq.dif.pcd2 import pcd2
lazy from pyirtq.dif.rdif import rdif, ripd
lazy from pyirtq.io.assessment.exam import read_exam
lazy from pyirtq.io.assessment.items import read_items
lazy from pyirtq.io.assessment.key import read_key
lazy from pyirtq.io.assessment.ratings import read_ratings
lazy from pyirtq.io.r_files import read_r, write_rds
lazy from pyirtq.io.r_packages import load_r_dataset, system_file
lazy from pyirtq.io.tables.reader import read_table
lazy from pyirtq.io.tables.reshape import to_wide
lazy from pyirtq.io.vendors.bilog import bring_bilog
lazy from pyirtq.io.vendors.flexmirt import bring_flexmirt
lazy from pyirtq.io.vendors.flexmirt_run import run_flexmirt
lazy from pyirtq.io.vendors.flexmirt_write import write_flexmirt
lazy from pyirtq.io.vendors.mirt import bring_mirt
lazy from pyirtq.io.vendors.parscale import bring_parscale
lazy from pyirtq.irt.covirt import covirt
lazy from pyirtq.irt.curves import drm, info, lwrc, prm, traceline
lazy from pyirtq.irt.locations import compute_item_locations
lazy from pyirtq.irt.metadata import shape_df
lazy from pyirtq.irt.simulation import simdat
lazy from pyirtq.irt.utilities import bind_fill, bisection
lazy from pyirtq.irt.weights import gen_weight
lazy from pyirtq.linking.equating import equate_observed_score, equate_true_score
lazy from pyirtq.linking.link import link
lazy from pyirtq.mst.evaluation import reval_mst
lazy from pyirtq.mst.find_cut import find_cut
lazy from pyirtq.mst.panel import panel_info
lazy from pyirtq.mst.simulation import run_mst
lazy from pyirtq.parity.compare import compare, compare_with_r
lazy from pyirtq.parity.script_replay import compare_script
lazy from pyirtq.plots.cuts.idm import plotCutsIDM
lazy from pyirtq.plots.population.distributions import plotPopulationCuts, plotPopulationCutsIDM
lazy from pyirtq.plots.population.wright_map import plotWrightMap
lazy from pyirtq.population.latent_regression import draw_plausible_values, fit_latent_regression
lazy from pyirtq.population.shares import population_shares
lazy from pyirtq.rbridge.session import RUnavailableError
lazy from pyirtq.rcompat.generics import coef, getirt, logLik, plot, summary, vcov
lazy from pyirtq.rcompat.random import rbeta, rbinom, rlnorm, rlogis, rnorm, runif, sample, set_seed
lazy from pyirtq.reporting.report import report
lazy from pyirtq.responses.long import LongResponses
lazy from pyirtq.scoring.est_score import est_score
lazy from pyirtq.scoring.llike_score import llike_score
lazy from pyirtq.scoring.score_table import score_table
lazy from pyirtq.workflows.calibration import calibrate_exam
lazy from pyirtq.workflows.cuts import compute_cuts
lazy from pyirtq.workflows.exam_analysis import analyze_exam
lazy from pyirtq.workflows.form_link import link_forms
lazy from pyirtq.workflows.item_analysis import analyze_items
lazy from pyirtq.workflows.population import analyze_population
lazy from pyirtq.workflows.scoring import score_exam

__version__ = "0.2.0"

__all__ = [
    "ConvergenceWarning",
    "DataWarning",
    "InputError",
    "LongResponses",
    "PyirtqWarning",
    "RUnavailableError",
    "Result",
    "ResultWarning",
    "alpha_interval",
    "analyze_exam",
    "analyze_items",
    "analyze_population",
    "bind_fill",
    "bisection",
    "bring_bilog",
    "bring_flexmirt",
    "bring_mirt",
    "bring_parscale",
    "cac_lee",
    "cac_rud",
    "calibrate_exam",
    "catsib",
    "check_key",
    "coef",
    "compare",
    "compare_fits",
    "compare_script",
    "compare_with_r",
    "computeCutsIDM",
    "computeCutsIDMMAPT",
    "computeCutsIDMOrdinal",
    "compute_cuts",
    "compute_cuts_angoff",
    "compute_cuts_bookmark",
    "compute_item_locations",
    "compute_m2",
    "compute_mantel_haenszel",
    "compute_person_fit",
    "compute_q3",
    "compute_reliability",
    "compute_residual_fit",
    "config_context",
    "covirt",
    "crdif",
    "ctt",
    "ctt_by_booklet",
    "ctt_distr",
    "cut_impact",
    "cut_intervals",
    "draw_plausible_values",
    "drm",
    "equate_observed_score",
    "equate_true_score",
    "est_irt",
    "est_item",
    "est_mg",
    "est_score",
    "find_cut",
    "fit_latent_regression",
    "freq_score",
    "gen_weight",
    "get_config",
    "getirt",
    "grdif",
    "info",
    "irtfit",
    "link",
    "link_forms",
    "llike_score",
    "load_example_exam",
    "load_lsat6",
    "load_r_dataset",
    "load_rating_panel",
    "logLik",
    "lwrc",
    "meanAgree",
    "meanKappa",
    "panel_info",
    "pcd2",
    "plot",
    "plotCutsIDM",
    "plotPopulationCuts",
    "plotPopulationCutsIDM",
    "plotWrightMap",
    "population_shares",
    "prm",
    "rater_influence",
    "rbeta",
    "rbinom",
    "rdif",
    "read_exam",
    "read_items",
    "read_key",
    "read_r",
    "read_ratings",
    "read_table",
    "report",
    "reval_mst",
    "ripd",
    "rlnorm",
    "rlogis",
    "rnorm",
    "run_flexmirt",
    "run_mst",
    "runif",
    "sample",
    "score_exam",
    "score_resp",
    "score_table",
    "set_config",
    "set_seed",
    "shape_df",
    "shape_df_fipc",
    "simdat",
    "summary",
    "sx2_by_booklet",
    "sx2_fit",
    "system_file",
    "to_wide",
    "traceline",
    "vcov",
    "write_flexmirt",
    "write_rds",
]
