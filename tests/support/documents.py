"""Small documents, as bytes."""

import io

import docx
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def _names(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(it) if isinstance(it, str) else it
            for key, it in entries.items()
        }
    )


def pdf(*pages, password=None):
    writer = PdfWriter()
    font = _names(
        Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding"
    )
    for text in pages:
        page, content = writer.add_blank_page(595, 842), DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET".encode("cp1252"))
        page[NameObject("/Resources")] = _names(Font=_names(F1=font))
        page.replace_contents(content)
    if password is not None:
        writer.encrypt(password, "the owner's", algorithm="AES-128")
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def word(*paragraphs, change=lambda document: None):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    change(document)
    document.save(saved := io.BytesIO())
    return saved.getvalue()
