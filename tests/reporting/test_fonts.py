import io
import warnings

from planted_font import write_font

from swarm.reporting import fonts
from swarm.reporting.drawing import single


def figure_with(title, categories):
    figure, axes = single(2, 1.5)
    axes.barh(categories, range(len(categories)))
    axes.set_title(title)
    fonts.add_fallback_fonts(figure)
    return figure


def test_each_script_is_drawn_in_a_font_that_has_it(font_folder):
    write_font(font_folder / "a.ttf", "Last Resort", "温度นา")
    write_font(font_folder / "b.ttf", "Test Han", "温度")
    write_font(font_folder / "c.ttf", "Test Thai", "นา")
    (font_folder / "broken.ttf").write_text("no font")
    figure = figure_with("นา °C", ["plain", "温度"])
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each missing glyph.
        figure.savefig(io.BytesIO(), format="png")
    assert figure.axes[0].title.get_fontfamily() == ["DejaVu Sans", "Test Thai"]


def test_a_missing_font_is_named_once(font_folder, monkeypatch):
    said = []
    monkeypatch.setattr(fonts._log, "warning", lambda text, *words: said.append(text % words))
    figure_with("Größe Δt\n−1", ["Привет"])
    assert not said
    figure_with("นา", ["温度", "온도", "ひらがな"])
    assert len(said) == 2
    assert sum("apt install fonts-noto-cjk" in line for line in said) == 1
    assert sum("Noto Sans for Thai" in line for line in said) == 1
