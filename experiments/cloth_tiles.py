"""Redraw one figure of the cloth study: python cloth_tiles.py RESULTS_FOLDER tiles.pdf"""

import sys

from woven_jax.reports.figures import save_figure
from woven_jax.reports.studies import cloth as figures

folder, path = sys.argv[1:]
save_figure(figures.tiles(figures.read_tables(folder)), path, overwrite=True)
