"""The names of the folders and labels that hold spam, trash and drafts, in common languages."""

import unicodedata
from collections.abc import Iterable

_SPAM = """spam, junk, junk email, junk e-mail, junk mail, bulk mail, junk-e-mail, spamverdacht,
courrier indésirable, indésirables, correo no deseado, posta indesiderata, lixo eletrônico,
ongewenste e-mail, skräppost, roskaposti, спам, 迷惑メール, 垃圾邮件, 垃圾郵件, 스팸함, 정크 메일"""
_TRASH = """trash, bin, deleted, deleted items, deleted messages, papierkorb, gelöschte elemente,
gelöschte objekte, gelöscht, corbeille, éléments supprimés, papelera, elementos eliminados,
cestino, posta eliminata, lixeira, lixo, itens excluídos, prullenbak, verwijderde items,
papperskorgen, papirkurv, roskakori, kosz, koš, çöp kutusu, корзина, удаленные, ゴミ箱,
削除済みアイテム, 已删除邮件, 已删除, 垃圾桶, 휴지통, 지운 편지함"""
_DRAFTS = """draft, drafts, entwurf, entwürfe, brouillon, brouillons, borrador, borradores, bozza,
bozze, rascunho, rascunhos, concepten, utkast, kladder, luonnokset, wersje robocze, koncepty,
taslaklar, черновик, черновики, 下書き, 草稿, 草稿箱, 임시보관함, 임시 보관함"""
_LEFT_OUT = frozenset(it.strip() for it in f"{_SPAM},{_TRASH},{_DRAFTS}".split(","))


def is_left_out(names: Iterable[str]) -> bool:
    """Whether any name means spam, trash or drafts. Deleted folders often sit inside the trash."""
    return any(unicodedata.normalize("NFC", it).lower() in _LEFT_OUT for it in names)
