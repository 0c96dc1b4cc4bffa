"""What the notebooks share: sample faces, pictures, controls and exercise checks. It needs the `notebooks` extra."""

from afs.extras import import_extra

import_extra("IPython", "notebooks")
import_extra("ipywidgets", "notebooks")
