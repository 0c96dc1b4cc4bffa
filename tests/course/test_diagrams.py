from scripts.diagrams import ASSETS, draw_all


def test_the_diagrams_show_the_networks_as_they_are():
    shipped = {path.name: path.read_text(encoding="utf-8") for path in ASSETS.glob("*.svg")}
    assert shipped == draw_all(), "run: python -m scripts.diagrams"
