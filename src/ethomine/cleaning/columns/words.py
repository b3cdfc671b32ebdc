"""Match whole words in column names, so that ``clutch_time`` does not contain ``utc``."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache


def define_words(text: str) -> frozenset[str]:
    """Return the set of the space-separated words in `text`."""
    return frozenset(text.split())


ANIMAL_WORDS = define_words(
    "animal animals individual individuals ind indiv subject bird mouse rat fish cow dog bat bee "
    "tier individuum vogel maus fisch kuh individu sujet oiseau souris poisson vache bague "
    "individuo sujeto sujeito pajaro raton pez vaca anilla animale soggetto uccello dier koe "
    "individ fugl fagel elain yksilo osobnik zwierze jedinec особь животное птица 个体 個体 개체"
)
"""Words for an individual, in lower case and without accents, as are all the sets here."""
ID_WORDS = define_words(
    "id ids identity identifier identifiant kennung name nom nombre nome naam tag ring band collar "
    "rfid transponder pit chip puce sender"
)
TRIAL_WORDS = define_words(
    "trial arena test run session recording video observation experiment assay replicate rep "
    "versuch durchgang sitzung aufnahme beobachtung essai seance arene ensayo prueba sesion ensaio "
    "sessao prova sessione proef sessie forsok forsog proba опыт 試行 试验"
)
HOUSING_WORDS = define_words(
    "cage tank pen box chamber enclosure aviary aquarium room dish well kafig kaefig becken gehege "
    "voliere enclos bac jaula tanque gaiola gabbia vasca kooi bur"
)
SITE_WORDS = define_words(
    "site location locality plot area station array grid forest wood standort ort gebiet lieu "
    "sitio lugar localidad estacion sito localita locatie plats lokal lokalitet paikka"
)
DATE_WORDS = define_words("date day datum jour fecha dia data giorno dag dato pvm дата 日付 日期")
DAY_OF_YEAR_NAMES = define_words(
    "julian julian_day julian_date julianday jday doy yday day_of_year"
)
CLOCK_WORDS = define_words(
    "time clock hour hours hhmm hhmmss zeit uhrzeit heure hora ora tijd tid klokka aika czas "
    "godzina время 時刻 时间"
)
ATTRIBUTE_WORDS = define_words(
    "sex gender age mass weight species taxon genotype strain treatment condition class caste rank "
    "status colour color capture natal origin release tagging ringing home geschlecht alter art "
    "gewicht behandlung sexe espece poids traitement sexo edad especie peso tratamiento sesso"
)
"""Words for a property of an animal, which does not say when or where it was recorded."""

_COMPOUND_PARTS = ANIMAL_WORDS | define_words(
    "timeframe timestamps timestamp datetime times time date stamp clock utc gmt gps local start "
    "stop end begin onset elapsed duration dur frames frame number num nr no idx index id name tag "
    "ring trial test site deploy deployment on off ms msec millis milliseconds us seconds second "
    "secs sec s minutes mins min hours hrs utm"
) - {"ind", "rat"}
_PART = re.compile("|".join(sorted(_COMPOUND_PARTS, key=lambda part: (-len(part), part))))


@lru_cache(4096)
def split_words(name: str) -> tuple[str, ...]:
    """Split `name` into lower-case words without accents, and numbers.

    Normalised names have lost their capitals, so a run of letters is also split if it consists
    entirely of common words.

    >>> split_words("datetimeutc"), split_words("clutch_time"), split_words("Käfig2")
    (('datetime', 'utc'), ('clutch', 'time'), ('kafig', '2'))
    """
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    words: list[str] = []
    for word in re.findall(r"\d+|[^\W\d_]+", unicodedata.normalize("NFC", plain)):
        parts = _PART.findall(word)
        words += parts if "".join(parts) == word else [word]
    return tuple(words)


def has_word(name: str, words: Collection[str]) -> bool:
    """Return whether one of the words of `name` is in `words`."""
    return any(word in words for word in split_words(name))


def is_animal_name(name: str) -> bool:
    """Return whether `name` consists of words for an individual or an id, and nothing else.

    >>> [is_animal_name(name) for name in ("ids", "vogel_nr", "bird_mass", "site_id")]
    [True, True, False, False]
    """
    fillers = {"no", "nr", "num", "number", "nummer", "numero", "code", "n", "de", "du", "del", "s"}
    words = set(split_words(name)) - fillers
    return bool(words) and words <= ANIMAL_WORDS | ID_WORDS
