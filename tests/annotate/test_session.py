import json

import pytest

from afs.annotate.labels import Label, Polygon
from afs.annotate.session import FIRST_RANKED, RANK_BATCH, AnnotationSession
from tests.annotate.helpers import HEIGHT, WIDTH, corners, picture, propose

FACE = {"kind": "face", "points": corners(1, 1, 9, 9)}


def listed(session):
    while (reply := session.handle({"action": "list"}))["unranked"]:
        pass
    return {image["name"]: image["key"] for image in reply["images"]}


def send(session, action, name, **fields):
    return session.handle({"action": action, "image": listed(session)[name], **fields})


def test_least_certain_first_and_finished_last(tmp_path):
    greys = range(250, 250 - 10 * (FIRST_RANKED + 2), -10)
    names = [picture(tmp_path / f"{i:02}.png", grey).name for i, grey in enumerate(greys)]
    Label(picture(tmp_path / "done.png", 10), WIDTH, HEIGHT).save()
    (tmp_path / "broken.jpg").write_text("no image")
    session = AnnotationSession(tmp_path, propose)
    assert list(listed(session)) == [*reversed(names), "broken.jpg", "done.png"]
    assert send(session, "open", "broken.jpg")["error"].startswith("broken.jpg: ")


def test_a_large_folder_is_listed_before_it_is_ranked(tmp_path):
    for number in range(FIRST_RANKED + RANK_BATCH):
        picture(tmp_path / f"{number:02}.png")
    Label(picture(tmp_path / "0-done.png"), WIDTH, HEIGHT).save()
    seen = []
    session = AnnotationSession(tmp_path, lambda rgb: seen.append(rgb) or propose(rgb))
    reply = session.handle({"action": "list"})
    assert len(seen) == FIRST_RANKED and len(reply["images"]) == FIRST_RANKED + reply["unranked"]
    assert reply["images"][-1]["state"] == "unread"
    first, second = (session.handle({"action": "rank"}) for _ in range(2))
    assert [image["state"] for image in first["images"] + second["images"]] == [*["todo"] * RANK_BATCH, "done"]
    assert (first["unranked"], second["unranked"], len(seen)) == (1, 0, FIRST_RANKED + RANK_BATCH)


def test_a_proposal_is_not_saved(tmp_path):
    image = picture(tmp_path / "a.png")
    reply = send(AnnotationSession(tmp_path, propose), "open", "a.png")
    assert reply["origin"] == "model" and [polygon["kind"] for polygon in reply["polygons"]] == ["face"]
    assert list(tmp_path.iterdir()) == [image]


def test_an_edit_keeps_the_fields_of_a_shape(tmp_path):
    hand = Polygon("occluder", corners(1, 1, 9, 9), {"label": "hand", "points": corners(1, 1, 9, 9), "group_id": 3})
    path = Label(picture(tmp_path / "a.png"), WIDTH, HEIGHT, [hand]).save()
    session = AnnotationSession(tmp_path)
    opened = send(session, "open", "a.png")
    send(session, "save", "a.png", polygons=[FACE, *opened["polygons"]], revision=opened["revision"])
    shapes = json.loads(path.read_text())["shapes"]
    assert [(shape["label"], shape["group_id"]) for shape in shapes] == [("face", None), ("hand", 3)]


@pytest.mark.parametrize("action", ["save", "remove"])
def test_a_faulty_label_is_never_changed(tmp_path, action):
    picture(tmp_path / "a.png")
    (tmp_path / "a.json").write_text('{"shapes": [')
    session = AnnotationSession(tmp_path, propose)
    opened = send(session, "open", "a.png")
    assert opened["origin"] == "faulty" and opened["notice"].startswith("a.json: not valid JSON")
    assert "error" in send(session, action, "a.png", polygons=[FACE], revision=opened["revision"])
    assert (tmp_path / "a.json").read_text() == '{"shapes": ['


def test_two_images_cannot_share_a_label(tmp_path):
    picture(tmp_path / "a.png"), picture(tmp_path / "a.jpg")
    session = AnnotationSession(tmp_path)
    revision = send(session, "save", "a.png", polygons=[FACE])["revision"]
    assert "belongs to a.png" in send(session, "save", "a.jpg", revision=revision)["error"]


def test_the_browser_cannot_name_a_path_or_reach_another_folder(tmp_path):
    theirs = picture(tmp_path / "theirs/a.png")
    _ = picture(tmp_path / "mine/a.png")
    session = AnnotationSession(tmp_path / "mine")
    for image in str(theirs), "../theirs/a.png", "a.png", listed(AnnotationSession(theirs.parent))["a.png"]:
        for action in "open", "save":
            assert list(session.handle({"action": action, "image": image})) == ["error"]
    for polygon in FACE | {"points": [[1, "x"]] * 3}, FACE | {"original": "[1]"}, FACE | {"original": "{"}, None:
        assert list(send(session, "save", "a.png", polygons=[polygon])) == ["error"]
    assert not list(tmp_path.rglob("*.json"))
