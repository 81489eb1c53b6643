from email.message import EmailMessage

import pytest
from helpers.document_files import read_blocks, read_with_warnings

from docevent.errors import InputError

BODY = "The café’s roof fell."


def make_message(body=BODY, **content_options):
    message = EmailMessage()
    message["Subject"], message["Date"] = "Störung", "Tue, 04 Mar 2031 23:30:00 -0800"
    message.set_content(body, **content_options)
    return message


@pytest.mark.parametrize("charset", ["utf-8", "cp1252"])
@pytest.mark.parametrize("transfer_encoding", ["base64", "quoted-printable", "8bit"])
def test_eml_read_decodes_subject_body_and_date(write_file, transfer_encoding, charset):
    path = write_file("a.eml", bytes(make_message(cte=transfer_encoding, charset=charset)))
    document, warnings = read_with_warnings(path)
    assert (document.text, warnings) == (f"Störung\n\n{BODY}", [])
    assert document.meta == {"title": "Störung", "date": "2031-03-04"}


@pytest.mark.parametrize("charset", ["", "; charset=us-ascii", "; charset=iso-8859-1", "; charset=unknown"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_eml_read_tolerates_wrong_charset(write_file, encoding, charset):
    content = f"Subject: {BODY}\r\nDate: never\r\nContent-Type: text/plain{charset}\r\n\r\n{BODY}"
    assert read_blocks(write_file("a.eml", content.encode(encoding))) == [BODY, BODY]


def test_eml_read_returns_one_alternative(write_file):
    message = make_message("View this message in a browser.")
    message.add_alternative(
        "<style>p{}</style><p hidden>Preview<p>Bo fled<sup>1</sup>.<p>End", subtype="html"
    )
    assert read_blocks(write_file("a.eml", bytes(message))) == ["Störung", "Bo fled¹.", "End"]


def test_eml_read_includes_inline_parts_and_counts_attachments(write_file):
    message = make_message()
    message.add_attachment(b"%PDF-", maintype="application", subtype="pdf", filename="a.pdf")
    message.add_attachment("Bo fled.", disposition="inline")
    message.add_attachment(make_message("Forwarded."))
    document, [warning] = read_with_warnings(write_file("a.eml", bytes(message)))
    assert document.text.split("\n\n") == ["Störung", BODY, "Bo fled.", "Störung", "Forwarded."]
    assert "without their attachments" in warning


def test_eml_read_unwraps_flowed_quotation(write_file):
    content = "Content-Type: text/plain; format=flowed\n\n> The mayor gave \n> up.\n"
    assert read_blocks(write_file("a.eml", content)) == ["The mayor gave up."]


def test_eml_read_rejects_encrypted_message(write_file):
    with pytest.raises(InputError, match="encrypted"):
        read_with_warnings(write_file("a.eml", "Content-Type: application/pkcs7-mime\n\nAAAA"))


def test_read_keeps_text_with_header_like_lines_verbatim(write_file):
    text = "From: the desk\nSubject: Flood\n\nBo fled."
    assert read_with_warnings(write_file("memo", text))[0].text == text
