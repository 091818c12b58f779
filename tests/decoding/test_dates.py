import pytest

from cisbop.decoding.dates import date_in_name, date_in_tag

DAY, MOMENT = "2019-07-21", "2019-07-21T14:15:09"


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("IMG-20190721-WA0026.jpg", DAY),
        ("WP_20190721_001.jpg", DAY),
        ("20190721.jpg", DAY),
        ("beach 2019-07-21 (2).jpg", DAY),
        ("IMG_20190721_999999.jpg", DAY),
        ("20190721_141509.jpg", MOMENT),
        ("IMG_20190721_141509_HDR.jpg", MOMENT),
        ("IMG20190721141509.jpg", MOMENT),
        ("PXL_20190721_141509123.MP.jpg", MOMENT),
        ("00000IMG_00000_BURST20190721141509123_COVER.jpg", MOMENT),
        ("Screenshot_20190721-141509.png", MOMENT),
        ("Screenshot_2019-07-21-14-15-09-123_com.app.jpg", MOMENT),
        ("Screenshot 2019-07-21 at 2.15.09\u202fPM.png", MOMENT),
        ("Bildschirmfoto 2019-07-21 um 14.15.09.png", MOMENT),
        ("WhatsApp Image 2019-07-21 at 14.15.09.jpeg", MOMENT),
        ("signal-2019-07-21-141509.jpg", MOMENT),
        ("photo_2019-07-21_14-15-09.jpg", MOMENT),
        ("photo_12@21-07-2019_14-15-09.jpg", MOMENT),
        ("2019-07-21 14.15.09.jpg", MOMENT),
        ("FB_IMG_1563718509000.jpg", MOMENT),
        ("IMG_2019.jpg", None),
        ("IMG_20191321.jpg", None),
        ("IMG_20990101_101010.jpg", None),
        ("shutterstock_20190721.jpg", None),
        ("20190721123_0a1b2c3d4e_o.jpg", None),
        ("3f20190721141509ab.jpg", None),
        ("wallpaper-1920x1080.jpg", None),
        ("01-02-2019.jpg", None),
    ],
)
def test_names_as_phones_and_messengers_write_them(name, date):
    assert date_in_name(name) == date


@pytest.mark.parametrize(
    ("tag", "date"),
    [
        ("2019:07:21 14:15:09", MOMENT),
        ("2019-07-21T14:15:09.25-07:00", MOMENT),
        ("2019-07-21T14:15+02:00", "2019-07-21T14:15:00"),
        ("2019:07:21 00:00:00", "2019-07-21T00:00:00"),
        ("2019:07:21   :  :  ", DAY),
        ("1975", "1975-01-01"),
        ("1970:01:01 01:00:00", None),
        ("1969:12:31 16:00:00", None),
        ("0000:00:00 00:00:00", None),
        (None, None),
    ],
)
def test_tags_in_exif_and_xmp(tag, date):
    assert date_in_tag(tag) == date
