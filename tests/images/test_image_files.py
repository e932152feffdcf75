import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from swarm.errors import InputError
from swarm.images import pixels
from swarm.images.collection import ImageCollection, ImageSettings, prepare_images
from swarm.images.files import find_images
from swarm.images.pixels import Size
from swarm.images.simulation import simulate_lesion, write_simulated

IMAGE, MASK = simulate_lesion(np.random.default_rng(1), Size(80, 60))
GREY = IMAGE[..., 1]


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.mark.parametrize(
    "files",
    [
        ["images/a.JPG", "masks/A.png", "images/._a.JPG", "notes.txt"],
        ["Data/a.jpg", "Part1_GroundTruth/a_Segmentation.png", "Data/a_superpixels.png"],
        ["I2/I2_Dermoscopic_Image/I2.bmp", "I2/I2_lesion/I2_lesion.bmp", "I2/I2_roi/I2_R1.bmp"],
        ["images/a.png", "ground-truth/a.png"],
        ["skin_seg/images/a.png", "skin_seg/masks_png/a.png"],
        ["皮肤 é.tif", "皮肤 é_mask.tif"],
        ["images/skin_lesion.png", "masks/skin_lesion.png"],
    ],
)
def test_layouts(tmp_path, files):
    touch(tmp_path, *files)
    ((_, image, mask),) = find_images(tmp_path)
    assert [image, mask] == [tmp_path / name for name in files[:2]]


def test_repeated_names_pair_within_their_folders(tmp_path):
    touch(tmp_path, *(f"{s}/{k}/1.png" for s in "ab" for k in ("images", "masks")))
    found = [(item.name, item.mask.parts[-3]) for item in find_images(tmp_path)]
    assert found == [("a/1", "a"), ("b/1", "b")]


@pytest.mark.parametrize(
    ("name", "stored", "expected"),
    [
        ("a.bmp", IMAGE, IMAGE),
        ("a.tif", IMAGE.astype(np.uint16) * 257, IMAGE),
        ("a.png", IMAGE.astype(np.uint16) * 257, IMAGE),
        ("a.png", np.dstack([IMAGE, GREY]), IMAGE),
        ("a.png", IMAGE.astype(np.uint16) * 16, IMAGE),
        ("a.tif", IMAGE.astype(np.uint16) * 16, IMAGE),
        ("a.png", GREY, GREY[..., None]),
        ("a.png", GREY.astype(np.uint16) * 257, GREY[..., None]),
        ("a.tif", GREY.astype(np.uint16) * 16, GREY[..., None]),
    ],
    ids=range(9),
)
def test_every_depth_reads_alike(tmp_path, name, stored, expected):
    order = [2, 1, 0, 3][: stored.shape[2]] if stored.ndim == 3 else slice(None)
    cv2.imwrite(str(tmp_path / name), stored[..., order])
    image, size = pixels.read_image(tmp_path / name, 32)
    assert size == (80, 60) and np.abs(image.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("least", [16, 500])
def test_exif_rotation(tmp_path, name, least):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(IMAGE)).save(tmp_path / name, exif=exif)
    image, size = pixels.read_image(tmp_path / name, least)
    expected = cv2.resize(IMAGE, Size.of(image), interpolation=cv2.INTER_AREA)
    assert size == (80, 60) and np.abs(image.astype(int) - expected).mean() < 5


SPECKS = MASK & (MASK.cumsum().reshape(MASK.shape) <= 3)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("m.png", MASK),
        ("m.png", MASK.view(np.uint8)),
        ("m.png", MASK * np.uint16(65535)),
        ("m.png", 1 + MASK.view(np.uint8)),
        ("m.png", 255 - MASK[..., None] * np.uint8([0, 255, 255])),
        ("m.jpg", MASK * np.uint8(255)),
        ("m.png", MASK[..., None] * np.uint8([128, 0, 0])),
        ("m.png", MASK[..., None] * np.uint8([0, 0, 0, 255])),
        ("m.png", np.where(SPECKS, 255, MASK).astype(np.uint8)),
        ("m.png", np.where(SPECKS, 255, 38 * MASK).astype(np.uint8)),
        ("m.png", np.where(SPECKS, 255, 1 + MASK).astype(np.uint8)),
    ],
    ids=range(11),
)
def test_every_kind_of_mask_reads_alike(tmp_path, name, stored):
    Image.fromarray(stored).save(tmp_path / name)
    assert (pixels.read_mask(tmp_path / name) == MASK).all()


def test_a_small_white_lesion_on_a_faint_background(tmp_path):
    stored = np.where(SPECKS, 255, 20).astype(np.uint8)
    stored[0, 0] = 0
    Image.fromarray(stored).save(tmp_path / "m.png")
    assert (pixels.read_mask(tmp_path / "m.png") == SPECKS).all()


@pytest.mark.parametrize("side", [11_000, 20_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    (tmp_path / "huge.pgm").write_bytes(f"P5 {side} {side} 255 ".encode())
    with pytest.raises(InputError, match="limit is 100,000,000"):
        pixels.read_image(tmp_path / "huge.pgm", 64)


@pytest.mark.parametrize("mask", [MASK, MASK.T.copy(), MASK.repeat(9, 0).repeat(7, 1)])
def test_a_mask_comes_back_from_the_canvas(mask):
    back = pixels.from_canvas(pixels.to_canvas(mask), Size.of(mask))
    assert back.shape == mask.shape and (back != mask).mean() < 0.004


def prepared(folder, **settings):
    data = ImageSettings(path=str(folder / "set"), **settings)
    prepare_images(data, Size.working(64), folder / "data")
    return ImageCollection(folder / "data").table.set_index("name")


def test_copies_never_land_on_both_sides(tmp_path):
    write_simulated(tmp_path / "set", 8, 0)
    for file in list((tmp_path / "set").glob("*/*")):
        Image.open(file).resize((400, 300)).save(file.with_name(f"again {file.stem}.png"))
    for seed in range(3):
        part = prepared(tmp_path, seed=seed)["part"]
        assert part[:8].tolist() == part[8:].tolist() and part.nunique() == 3
    write_simulated(tmp_path / "set/held", 1, 0)
    part = prepared(tmp_path, test_path=str(tmp_path / "set/held"))["part"]
    assert part["lesion1"].tolist() == ["left out", "test"]


def test_a_faint_image_saved_again_is_a_copy(tmp_path):
    write_simulated(tmp_path / "set", 8, 0)
    for file in list((tmp_path / "set").glob("*/*")):
        picture = Image.open(file).point(lambda v, f=file: v // 4 + 120 * (f.suffix == ".jpg"))
        picture.save(file, quality=100)
        picture.save(file.with_stem(f"{file.stem} again"))
    for seed in range(3):
        part = prepared(tmp_path, seed=seed)["part"]
        assert part.groupby(part.index.str[:7]).nunique().tolist() == [1] * 8


@pytest.mark.parametrize("size", [(256, 192), (200, 200)])
def test_flipped_and_turned_copies_stay_together(tmp_path, size):
    write_simulated(tmp_path / "set", 8, 0)
    for file in list((tmp_path / "set").glob("*/*")):
        picture = Image.open(file).resize(size)
        for turn in Image.Transpose:
            picture.transpose(turn).save(file.with_stem(f"{file.stem} {turn.value}"))
    part = prepared(tmp_path)["part"]
    by_original = part.groupby(part.index.str[:7])
    assert by_original.nunique().tolist() == [1] * 8 and part.nunique() == 3


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda s: (s / "masks/lesion2.png").unlink(), "no mask was found for lesion2.jpg"),
        (lambda s: Image.fromarray(MASK).save(s / "masks/lesion2.png"), "lesion2.png is 80x60"),
        (lambda s: (s / "images/lesion3.jpg").write_text("x"), "cannot read .*lesion3.jpg"),
        (
            lambda s: (f := s / "images/lesion3.jpg").write_bytes(f.read_bytes()[:2000]),
            "lesion3.jpg: .*truncated",
        ),
        (lambda s: [f.unlink() for f in s.glob("*/lesion[34].*")], "too few distinct images"),
        (lambda s: (s / "masks").rename(s / "drawn"), "set data.mask_path"),
        (lambda s: [ImageOps.invert(Image.open(f)).save(f) for f in s.glob("masks/*")], "the rim"),
    ],
)
def test_a_bad_file_is_named(tmp_path, damage, cause):
    write_simulated(tmp_path / "set", 4, 0)
    damage(tmp_path / "set")
    with pytest.raises(InputError, match=cause):
        prepared(tmp_path)
