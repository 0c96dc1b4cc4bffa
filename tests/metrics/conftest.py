import pytest

from afs.errors import AfsError


@pytest.fixture(scope="module", autouse=True)
def no_recogniser_download():
    """Whether SFace can be downloaded must not decide what these tests see."""

    def refuse(name):
        raise AfsError(f"{name} could not be downloaded")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("afs.faces.recognise.fetch", refuse)
        yield
