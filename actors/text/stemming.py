"""Reducing an English word to its stem, for the assistant and for search alike."""

from functools import lru_cache

_FORMS = """ate:eat began:begin bought:buy brought:bring built:build caught:catch chose:choose
chosen:choose drew:draw driven:drive drove:drive dug:dig fed:feed found:find gave:give given:give
gone:go got:get held:hold hung:hang kept:keep laid:lay lent:lend made:make met:meet paid:pay
ran:run rang:ring rung:ring saw:see seen:see sent:send sold:sell spoke:speak spoken:speak swam:swim
swept:sweep taken:take taught:teach threw:throw thrown:throw told:tell took:take went:go
withdrew:withdraw written:write wrote:write
became:become begun:begin broke:break broken:break came:come children:child drank:drink
drawn:draw eaten:eat fell:fall felt:feel feet:foot flew:fly flown:fly forgot:forget fought:fight
gotten:get grew:grow grown:grow heard:hear knew:know known:know led:lead left:leave lost:lose
meant:mean men:man mice:mouse people:person ridden:ride rode:ride said:say sang:sing sung:sing
shown:show slept:sleep spent:spend stole:steal stolen:steal stood:stand teeth:tooth thought:think
understood:understand woke:wake women:woman won:win wore:wear worn:wear"""

#: Forms that a stemmer cannot trace to their word.
_IRREGULAR = dict(pair.split(":") for pair in _FORMS.split())


@lru_cache(30_000)
def stem(word: str) -> str:
    """Return the stem of a lower-case word."""
    # Imported late: the package loads the stemmers of thirty languages.
    from snowballstemmer.english_stemmer import EnglishStemmer

    return str(EnglishStemmer().stemWord(_IRREGULAR.get(word, word))) if word.isalpha() else word
