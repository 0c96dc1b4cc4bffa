"""The actions behind the pages, without a server."""

import json
import secrets
import threading
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import afs
from afs.annotate.labels import load_labels
from afs.consent import SAMPLE_LICENCES, STATEMENT, require_consent
from afs.demo import PORTRAITS
from afs.errors import AfsError
from afs.media.plain import plays_as_it_is
from afs.media.reader import open_media
from afs.presets import DEFAULT_METHOD
from afs.ui import actions, annotating, swapping
from afs.ui.archives import pack_model
from afs.ui.messages import for_visitor
from afs.ui.policy import LOCAL, PUBLIC
from tests.ui.rig import PORTRAIT, excerpt, until

MODELS = Path(__file__).parents[1] / "model"


def arrive(backend, source=PORTRAIT, target=PORTRAIT, policy=LOCAL):
    with backend.visitors.visit(secrets.token_hex(16), policy) as visitor:
        actions.receive(backend, visitor, "source", [source])
        actions.receive(backend, visitor, "target", [target])
    return visitor


def finished(visitor):
    assert visitor.job.ended.wait(300) and visitor.job.error is None, visitor.job.error
    return visitor.project


def warped(backend):
    actions.swap(backend, visitor := arrive(backend), True, "warp", 0)
    finished(visitor)
    return visitor


def label_a_frame(session):
    image = session.handle({"action": "list"})["images"][0]["key"]
    polygons = session.handle({"action": "open", "image": image})["polygons"]
    assert "error" not in session.handle({"action": "save", "image": image, "polygons": polygons})


def stop_at_next(monkeypatch, module, name, visitor):
    """Press Stop at the moment when `module.name` is next called."""
    function = getattr(module, name)

    def stopped(*arguments, **keywords):
        monkeypatch.setattr(module, name, function)
        actions.stop(visitor)
        return function(*arguments, **keywords)

    monkeypatch.setattr(module, name, stopped)


def test_a_newcomer_gets_a_first_look_while_another_trains(backend):
    first, second = arrive(backend), arrive(backend)
    actions.swap(backend, first, True, DEFAULT_METHOD, 100)
    until(lambda: first.project.training.step)
    actions.swap(backend, second, True, DEFAULT_METHOD, 100)
    until(lambda: second.project.swap and backend.queue.place(second.job))
    assert second.project.swap.after.name == "first-look.jpg" and not second.project.archive
    actions.stop(second)
    assert finished(second).training.left > 80 and second.project.is_swapped
    steps = first.project.training.step
    until(lambda: first.project.training.step > steps)
    assert first.busy and not first.project.archive


def test_the_picked_person_is_swapped_first_in_an_excerpt_and_then_throughout(backend, short_clip, ffmpeg, tmp_path):
    ffmpeg("-i", short_clip, "-vf", "crop=360:360:280:0", "-frames:v", 1, actor := tmp_path / "actor.png")
    beside = "[0]scale=256:256[a];[1]scale=256:256[b];[a][b]hstack,loop=7:1,setpts=N/TB"
    ffmpeg("-i", actor, "-i", PORTRAITS[1], "-filter_complex", beside, "-r", 1, two := tmp_path / "two.mp4")
    actions.pick(visitor := arrive(backend, short_clip, two), "target", 2)
    actions.swap(backend, visitor, True, DEFAULT_METHOD, 100)
    until(lambda: visitor.project.training.is_active)
    look = visitor.project.swap
    assert open_media(look.after).duration == open_media(look.before).duration == 2
    actions.stop(visitor)
    done = finished(visitor).swap
    assert open_media(done.after).duration == open_media(done.before).duration == 8 and not look.after.exists()
    before, after = (next(open_media(path).frames()).rgb().astype(int)[80:200] for path in (done.before, done.after))
    left, right = (half.mean() for half in np.hsplit(np.abs(after - before), 2))
    assert right > 1.5 * left


def test_the_mask_is_drawn_when_asked_for_and_from_then_on_with_the_swap(backend, tmp_path):
    visitor = arrive(backend, target=(clip := excerpt(tmp_path / "clip.mp4", 2, 0.2)))
    actions.swap(backend, visitor, True, "warp", 0)
    first = (project := finished(visitor)).swap
    assert not first.mask and first.before.read_bytes() == clip.read_bytes()
    actions.draw_mask(backend, visitor)
    assert finished(visitor).swap.after == first.after
    drawn = project.swap.mask
    plain, masked = (next(open_media(path).frames()).rgb().astype(int) for path in (clip, drawn))
    assert ((masked - plain)[..., 2] > 30).mean() > 0.02  # blue
    project.shows_mask = True
    actions.swap_again(backend, visitor)
    assert open_media(finished(visitor).swap.mask).frame_count == open_media(clip).frame_count and not drawn.exists()


@pytest.mark.parametrize("change", ["-c:v mpeg4", "-pix_fmt yuv444p", "-c:a mp2", "-f matroska", "-output_ts_offset 3"])
def test_only_a_whole_ordinary_mp4_is_shown_as_it_is(change, ffmpeg, tmp_path):
    inputs = ["-f", "lavfi", "-i", "color=s=32x32", "-f", "lavfi", "-i", "sine", "-t", 0.4]
    ffmpeg(*inputs, usual := tmp_path / "usual.mp4", "-t", 0.4, *change.split(), odd := tmp_path / "odd.mp4")
    whole = open_media(usual)
    assert plays_as_it_is(whole)
    assert not any(map(plays_as_it_is, (open_media(odd), whole.trimmed(0.1), whole.trimmed(None, 0.2))))


def test_stopping_the_swap_keeps_the_training_and_swaps_again_without_more(backend, monkeypatch):
    visitor = arrive(backend)
    stop_at_next(monkeypatch, swapping, "offer_model", visitor)
    actions.swap(backend, visitor, True, DEFAULT_METHOD, 1)
    project = finished(visitor)
    assert project.swap.is_first_look and not project.is_swapped
    assert f"{DEFAULT_METHOD}.safetensors" in zipfile.ZipFile(project.archive).namelist()
    steps = project.training.step
    actions.swap_again(backend, visitor)
    assert finished(visitor).is_swapped and project.swap.method == DEFAULT_METHOD and project.training.step == steps


def test_the_sample_states_its_licences_and_no_statement(backend, monkeypatch):
    monkeypatch.setattr(swapping, "SAMPLE_SPAN", (11, 11.2))
    with backend.visitors.visit("a" * 32, PUBLIC) as visitor:
        actions.sample(backend, visitor)
    assert afs.verify(finished(visitor).swap.after).consent.statement == SAMPLE_LICENCES
    assert afs.load(visitor.project.model).settings.consent.statement == SAMPLE_LICENCES
    assert require_consent(True).statement == STATEMENT


@pytest.mark.parametrize(
    ("sample", "method", "other"), [("guided", "guided", "amazingfs"), ("no-guide", "amazingfs", "guided")]
)
def test_an_uploaded_model_keeps_its_method_and_takes_the_new_target(backend, sample, method, other, tmp_path):
    visitor = arrive(backend, pack_model(MODELS / f"format-1-{sample}", tmp_path / "old.zip"), PORTRAITS[1])
    actions.swap(backend, visitor, True, "warp", 0)
    assert finished(visitor).swap.method == method
    ready = [name for name, seconds in actions.available_methods(visitor).items() if not seconds]
    assert method in ready and other not in ready
    expected = afs.train(PORTRAIT, PORTRAITS[1], consent=True, method="warp").target
    assert np.array_equal(afs.load(visitor.project.model).target.crop(0), expected.crop(0))
    actions.train(backend, visitor, 1)
    assert finished(visitor).training.previews and visitor.project.is_swapped


def test_a_warp_model_refuses_to_train_and_faulty_models_are_refused(backend, tmp_path):
    good = warped(backend).project.archive
    actions.swap(backend, visitor := arrive(backend, good), True, DEFAULT_METHOD, 5)
    assert finished(visitor).swap.method == "warp"
    with pytest.raises(AfsError, match="uses warp, which has no network to train"):
        actions.train(backend, visitor, 5)

    with zipfile.ZipFile(good) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    settings = json.loads(entries["model.json"])
    path = tmp_path / "mine.zip"

    def told(changes, damage=b""):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (entries | changes).items():
                archive.writestr(name, content)
        with path.open("r+b") as file:
            file.seek(60)
            file.write(damage)
        with pytest.raises(AfsError) as raised:
            actions.receive(backend, visitor, "source", [path])
        return for_visitor(raised.value)

    kept = set(visitor.folder.iterdir())
    assert told({"guided.safetensors": bytes(10**8)}).startswith("mine.zip: would unpack to 100 MB")
    assert told({}, damage=b"\xff" * 200).startswith("mine.zip: is damaged")
    for changes in ({"model.json": json.dumps(settings | {"people": 1})}, {"faces/1.safetensors": b"words"}):
        assert told(changes).startswith("mine.zip: is not a model that can swap")
    assert set(visitor.folder.iterdir()) == kept


def test_labels_go_out_in_three_formats_and_come_back(backend, tmp_path):
    first, second = warped(backend), warped(backend)
    label_a_frame(actions.annotation(first))
    (label,), _ = load_labels(first.project.annotation.folder)
    labelme, coco, masks = actions.export_labels(backend, first)
    assert set(zipfile.ZipFile(coco).namelist()) == {label.image.name, "annotations/coco.json"}
    assert set(zipfile.ZipFile(masks).namelist()) == {label.image.name, f"masks/{label.image.name}"}
    (broken := tmp_path / "broken.json").write_text("{")
    with pytest.raises(AfsError) as raised:
        actions.import_labels(backend, second, [labelme, broken])
    assert for_visitor(raised.value).startswith("broken.json: not valid JSON")
    assert not load_labels(second.project.annotation.folder)[0]
    for upload in (labelme, label.path):  # with its image, and alone
        assert actions.import_labels(backend, second, [upload]) == 1
        assert load_labels(second.project.annotation.folder)[0][0].polygons == label.polygons


def test_a_stopped_fine_tune_changes_nothing_and_a_finished_one_outdates_the_comparison(backend, monkeypatch):
    monkeypatch.setattr(annotating, "SECONDS", 0.1)
    project = (visitor := warped(backend)).project
    actions.compare(backend, visitor, ["warp"], "", False)
    label_a_frame(actions.annotation(visitor))
    earlier = finished(visitor).swap

    stop_at_next(monkeypatch, annotating.zero_gpu, "fine_tune", visitor)
    actions.fine_tune(backend, visitor)
    assert finished(visitor).swap is earlier and project.is_swapped and not project.tuning
    assert not list(visitor.folder.rglob("segmenter.safetensors")) and project.compared.version == project.version

    stop_at_next(monkeypatch, swapping, "swap_by_each", visitor)
    actions.fine_tune(backend, visitor)
    assert finished(visitor).swap is earlier and not project.is_swapped  # so the pages say that it is an earlier one
    assert "segmenter.safetensors" in zipfile.ZipFile(project.archive).namelist()
    assert project.tuning and project.compared.version != project.version


def test_a_tools_name_and_files_are_checked_before_any_job(backend):
    actions.receive(backend, visitor := warped(backend), "added", [PORTRAIT])
    job = visitor.job
    for tool, consent, cause in (("=1+1", True, "name"), ("warp", True, "warp"), ("Bob's tool", False, "Consent")):
        with pytest.raises(AfsError, match=cause):
            actions.compare(backend, visitor, ["warp"], tool, consent)
    actions.receive(backend, visitor, "clips", [PORTRAITS[1]])
    with pytest.raises(AfsError, match="one result for each clip"):
        actions.compare(backend, visitor, ["warp"], "Bob's tool", True)
    assert visitor.job is job


def test_one_address_cannot_fill_the_queue(backend):
    first, second = (arrive(backend, policy=replace(PUBLIC, jobs=1)) for _ in range(2))
    release = threading.Event()
    first.job = backend.queue.submit("", lambda job: release.wait())
    with pytest.raises(AfsError, match="Too many jobs from your network"):
        actions.sample(backend, second)
    release.set()
