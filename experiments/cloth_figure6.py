"""Redraw one figure of the cloth study: python cloth_figure6.py RESULTS_FOLDER figure6.pdf"""

import sys

from woven_jax.reports.figures import save_figure
from woven_jax.reports.studies import cloth as figures

folder, path = sys.argv[1:]
save_figure(figures.wind(figures.read_tables(folder)), path, overwrite=True)
