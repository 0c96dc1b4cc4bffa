import shutil

import numpy as np
import pytest

from afs.errors import AfsError
from afs.media import manifest
from afs.media.reader import open_media
from afs.metrics.comparison import Comparison
from afs.study.create import create_study, gather_upload
from afs.study.design import REFERENCE
from afs.study.studies import all_studies
from tests.study.rig import METHODS, generated_comparison


@pytest.mark.parametrize("suffix", [".mp4", ".png"])
def test_stimuli_are_blind_and_the_reference_is_marked_like_them(suffix, tmp_path):
    folder = generated_comparison(tmp_path / "comparison", suffix)
    target = next(open_media(folder / f"target{suffix}").frames()).rgb()
    study, _ = create_study([folder, folder], consent=True)
    shutil.rmtree(folder)
    files = {stimulus.method: study.folder / stimulus.file for stimulus in study.design.stimuli}
    assert [stimulus.method for stimulus in study.design.stimuli] == [*METHODS, REFERENCE]
    for path in files.values():
        assert not [name for name in files if name.encode() in path.name.encode() + path.read_bytes()]
    (marks,) = {(path.suffix, manifest.read(path)) for path in files.values()}
    assert marks[1].state == "valid"
    assert np.median(abs(next(open_media(files[REFERENCE]).frames()).rgb() - target.astype(int))) < 5


def test_a_study_needs_consent(stills):
    with pytest.raises(AfsError, match="Consent"):
        create_study([stills], consent=False)
    assert all_studies() == []


def test_an_unmarked_result_is_refused_and_nothing_is_left(stills, tmp_path):
    folder = shutil.copytree(stills, tmp_path / "copy")
    shutil.copy(folder / "source.png", folder / "warp.png")
    with pytest.raises(AfsError, match=r"warp\.png: its marks"):
        create_study([stills, folder], consent=True)
    assert all_studies() == [] and not any(path.is_dir() for path in (tmp_path / "studies").iterdir())


def test_an_upload_can_name_only_its_own_files(stills, tmp_path):
    folder = shutil.copytree(stills, tmp_path / "upload")
    outside = (folder / "source.png").rename(tmp_path / "private.png")
    Comparison.load(folder).model_copy(update={"source": str(outside)}).save(folder)
    with pytest.raises(AfsError, match=r"private\.png: the uploaded folder"):
        gather_upload(list(folder.iterdir()), tmp_path / "gathered")
