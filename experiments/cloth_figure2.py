"""Draw the cloth study's stimuli: python cloth_figure2.py PROFILE figure2.pdf"""

import sys

from woven_jax.reports.figures import save_figure
from woven_jax.reports.studies import cloth as figures
from woven_jax.studies.cloth.settings import study_settings
from woven_jax.studies.cloth.stimuli import snapshots

profile, path = sys.argv[1:]
save_figure(figures.stimuli(snapshots(study_settings(profile), workers=None)), path, overwrite=True)
