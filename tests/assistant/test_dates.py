import random
from datetime import date, datetime, time, timedelta
from time import process_time
from zoneinfo import ZoneInfo, available_timezones

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.assistant.time import languages, spans
from actors.assistant.time.dates import AmbiguousTimeError, describe, mentions, resolve
from protocol.errors import Code, HiroError
from tests.support.turns import NOW


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("today", "2026-03-25"),
        ("tonight", "2026-03-25"),
        ("Tomorrow morning", "2026-03-26"),
        ("the day after tomorrow", "2026-03-27"),
        ("Friday", "2026-03-27"),
        ("by fri.", "2026-03-27"),
        ("Wednesday", "2026-04-01"),
        ("this Wednesday", "2026-03-25"),
        ("this coming Monday", "2026-03-30"),
        ("next Monday", "2026-03-30"),
        ("Friday next week", "2026-04-03"),
        ("next week", "2026-03-30"),
        ("this weekend", "2026-03-28"),
        ("end of the month", "2026-03-31"),
        ("end of June", "2026-06-30"),
        ("in two weeks", "2026-04-08"),
        ("in a fortnight", "2026-04-08"),
        ("in a couple of days", "2026-03-27"),
        ("in 3 weeks' time", "2026-04-15"),
        ("a week from Friday", "2026-04-03"),
        ("3 days from now", "2026-03-28"),
        ("in 11 months", "2027-02-25"),
        ("April 15th", "2026-04-15"),
        ("the 3rd of March", "2027-03-03"),
        ("Sept 1, 2028", "2028-09-01"),
        ("03-Apr-2026", "2026-04-03"),
        ("29 Feb", "2028-02-29"),
        ("the 24th", "2026-04-24"),
        ("Friday 3 April", "2026-04-03"),
        ("2026-08-03", "2026-08-03"),
        ("2026/8/3", "2026-08-03"),
        ("25/12/2026", "2026-12-25"),
        ("12/25/26", "2026-12-25"),
        ("4.4.2027", "2027-04-04"),
        ("tomorrow at 9am", "2026-03-26T09:00:00+00:00"),
        ("5:30 p.m. on Friday", "2026-03-27T17:30:00+00:00"),
        ("Monday at noon", "2026-03-30T12:00:00+01:00"),
        ("tonight at 8", "2026-03-25T20:00:00+00:00"),
        ("tonight at 12", "2026-03-26T00:00:00+00:00"),
        ("12am tomorrow", "2026-03-26T00:00:00+00:00"),
        ("at 09:00", "2026-03-26T09:00:00+00:00"),
        ("in half an hour", "2026-03-25T15:30:00+00:00"),
        ("in 96 hours", "2026-03-29T16:00:00+01:00"),
        ("29 March at 1:30am", "2026-03-29T02:30:00+01:00"),
        ("2026-08-03T10:00:00Z", "2026-08-03T11:00:00+01:00"),
        ("2026-08-03 5pm", "2026-08-03T17:00:00+01:00"),
    ],
)
def test_a_phrase_means(phrase, expected):
    due = resolve(phrase, NOW)
    assert (due.at or due.day).isoformat() == expected
    assert due.day.isoformat() == expected[:10]


@pytest.mark.parametrize(
    ("phrase", "readings"),
    [
        ("next Friday", "Friday 27 March 2026 or Friday 3 April 2026"),
        ("01/02/2027", "Saturday 2 January 2027 or Monday 1 February 2027"),
        ("tomorrow at 5", "5:00am or 5:00pm"),
        ("Monday 3 April", "Friday 3 April 2026 or Monday 6 April 2026"),
    ],
)
def test_what_could_mean_two_things_names_both(phrase, readings):
    with pytest.raises(HiroError, match=readings) as asked:
        resolve(phrase, NOW)
    assert asked.value.code is Code.AMBIGUOUS


@pytest.mark.parametrize(
    "phrase", ["", "soon", "31 April", "2026-02-30", "13/13", "at 25:00", "14pm", "in 9999 years"]
)
def test_what_is_no_date_is_refused_with_examples(phrase):
    with pytest.raises(HiroError, match="Try a form such as"):
        resolve(phrase, NOW)


def test_mentions_are_whole_phrases():
    said = "Call May about the 2 cats on Friday at 5pm, and pay Jo by 3 April."
    assert mentions(said, NOW) == ["Friday at 5pm", "3 April"]


@given(st.dates(date(1900, 1, 1), date(2200, 1, 1)))
def test_what_hiro_says_it_can_read_back(day):
    assert resolve(describe(day), NOW).day == day


@given(st.dates(date(2000, 1, 1), date(2100, 1, 1)))
def test_a_weekday_is_within_the_next_seven_days(today):
    day = resolve("Friday", datetime.combine(today, NOW.timetz())).day
    assert day.weekday() == 4
    assert today < day <= today + timedelta(7)


WORDS = "next this in at a 0 1 12 31 99 2026 9999 5pm 7:61 week months from friday feb end / - . th"


@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join)))
def test_anything_is_a_date_or_a_clear_error(phrase):
    try:
        assert isinstance(resolve(phrase, NOW).day, date)
    except HiroError as error:
        assert error.code in (Code.INVALID, Code.AMBIGUOUS)


def short(due):
    return f"{due.day:%m-%d}" + (f" {due.at:%H:%M}" if due.at else "")


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("tomorrow at half past 7", "03-26 07:30"),
        ("quarter to 5 in the afternoon", "03-25 16:45"),
        ("a quarter to noon", "03-26 11:45"),
        ("twenty-five past nine pm", "03-25 21:25"),
        ("ten to eight tonight", "03-25 19:50"),
        ("half seven", "03-26 07:30"),
        ("tonight around 7", "03-25 19:00"),
        ("7ish tomorrow evening", "03-26 19:00"),
        ("seven thirty pm", "03-25 19:30"),
        ("seven oh five am", "03-26 07:05"),
        ("730pm", "03-25 19:30"),
        ("0730", "03-26 07:30"),
        ("Friday at 1730", "03-27 17:30"),
        ("march 3 10pm", "03-03 22:00"),
        ("in 1h30m", "03-25 16:30"),
        ("3 minutes from now", "03-25 15:03"),
        ("now", "03-25 15:00"),
        ("february twenty second", "02-22"),
        ("march first", "03-01"),
        ("the twenty-third", "04-23"),
        ("this upcoming friday", "03-27"),
        ("tomorrow 9am CET", "03-26 08:00"),
        ("3pm Eastern", "03-25 19:00"),
        ("Friday 14:00 UTC+2", "03-27 12:00"),
        ("Friday 14:00 GMT-3", "03-27 17:00"),
        ("1 May 9am Europe/London", "05-01 09:00"),
        ("Friday 9am New York time", "03-27 13:00"),
        ("Christmas Eve at 6pm", "12-24 18:00"),
        ("Boxing Day", "12-26"),
        ("New Year's Day", "01-01"),
        ("Good Friday", "04-03"),
        ("Easter 2027", "03-28"),
        ("Valentine's", "02-14"),
        ("Thanksgiving", "11-26"),
        ("Good Friday 2027", "03-26"),
        ("el viernes 27 a las 17:00", "03-27 17:00"),
        ("le 15 du mois prochain", "04-15"),
        ("2 days before 8 January", "01-06"),
        ("24 hours before Wednesday 10:40", "03-31 10:40"),
        ("an hour after noon tomorrow", "03-26 13:00"),
        ("the day before Christmas", "12-24"),
        ("the night before Friday at 9", "03-26 21:00"),
        ("the Monday before Christmas", "12-21"),
        ("the last Friday of April", "04-24"),
        ("Friday before 5pm", "03-27 17:00"),
        ("last Friday", "03-20"),
        ("last week", "03-16"),
        ("3 days ago", "03-22"),
        ("tomorow", "03-26"),
        ("thurdsay at 9am", "03-26 09:00"),
        ("3 Febuary", "02-03"),
        ("Thursday 26 March 2026 from 10:00 to 11:00", "03-26 10:00"),
        ("morgen um 17 Uhr", "03-26 17:00"),
        ("heute Morgen", "03-25"),
        ("morgen früh um halb acht", "03-26 07:30"),
        ("Freitagabend um 8 Uhr", "03-27 20:00"),
        ("übermorgen um Viertel vor neun", "03-27 08:45"),
        ("um 9 Uhr am Montag", "03-30 09:00"),
        ("am 3. März", "03-03"),
        ("nächste Woche Dienstag", "03-31"),
        ("in einer halben Stunde", "03-25 15:30"),
        ("vor drei Tagen", "03-22"),
        ("mañana por la mañana a las 9", "03-26 09:00"),
        ("manana a las 5 de la tarde", "03-26 17:00"),
        ("esta mañana", "03-25"),
        ("pasado mañana a las ocho y media", "03-27 08:30"),
        ("el mar a las 17:00", "03-31 17:00"),
        ("el 3 de mar", "03-03"),
        ("la semana que viene", "03-30"),
        ("dentro de dos semanas", "04-08"),
        ("demain à 17h30", "03-26 17:30"),
        ("17h30", "03-25 17:30"),
        ("lundi prochain a 9h", "03-30 09:00"),
        ("après-demain à huit heures moins le quart", "03-27 07:45"),
        ("ce soir à 8 heures", "03-25 20:00"),
        ("le 1er mai", "05-01"),
        ("dans 2 heures", "03-25 17:00"),
        ("il y a trois jours", "03-22"),
        ("domani alle 9 di sera", "03-26 21:00"),
        ("venerdì alle ore 15", "03-27 15:00"),
        ("tra due giorni", "03-27"),
        ("fra un'ora e mezza", "03-25 16:30"),
        ("amanhã às 9h", "03-26 09:00"),
        ("segunda-feira ao meio-dia", "03-30 12:00"),
        ("sexta as 3 da tarde", "03-27 15:00"),
        ("daqui a 3 dias", "03-28"),
        ("dia 5 de maio", "05-05"),
        ("Friday um 17 Uhr", "03-27 17:00"),
        ("mañana at 5pm", "03-26 17:00"),
    ],
)
def test_an_everyday_phrase_means(phrase, expected):
    assert short(resolve(phrase, NOW)) == expected


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("Friday at quarter to 5", "03-27 04:45, 03-27 16:45"),
        ("domani alle 9", "03-26 09:00, 03-26 21:00"),
        ("next Friday at 5", "03-27 05:00, 03-27 17:00, 04-03 05:00, 04-03 17:00"),
        ("2 days before 01/02/2027", "12-31, 01-30"),
        ("Friday 9am CST", "03-27 14:00, 03-27 15:00, 03-27 01:00"),
        ("1 July 3pm EST", "07-01 20:00, 07-01 21:00"),
    ],
)
def test_each_reading_stands_for_the_whole_phrase(phrase, expected):
    with pytest.raises(AmbiguousTimeError) as asked:
        resolve(phrase, NOW)
    assert ", ".join(short(resolve(it, NOW)) for it in asked.value.readings) == expected


@pytest.mark.parametrize(
    "phrase",
    ["Friday CET", "9am Narnia time", "an hour before Friday", "morgen vielleicht", "8am and 8pm"],
)
def test_nothing_is_left_unread(phrase):
    with pytest.raises(HiroError, match="cannot read"):
        resolve(phrase, NOW)


def test_a_receipt_reads_back_in_every_zone():
    for zone in map(ZoneInfo, sorted(available_timezones())):
        for month in (1, 7):
            at = datetime(2027, month, 20, 9, tzinfo=zone)
            receipt = f"{describe(at.date(), at)} {at:%Z}"
            assert resolve(receipt, NOW.astimezone(zone)).at == at, receipt


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("Friday 9-11", "27 09:00 120"),
        ("9-11 tomorrow", "26 09:00 120"),
        ("2-4", "25 14:00 120"),
        ("Friday 11-1", "27 11:00 120"),
        ("Friday 9 to 5", "27 09:00 480"),
        ("tonight 7-9", "25 19:00 120"),
        ("Friday 10pm-1am", "27 22:00 180"),
        ("Friday 2-3pm CET", "27 13:00 60"),
        ("in 2 hours for 1h30m", "25 17:00 90"),
        ("Thursday 26 March 2026 at 10:00", "26 10:00 60"),
        ("Thursday 26 March 2026 from 10:00 to 11:30", "26 10:00 90"),
        ("Thursday 26 March 2026 from 22:00 to Friday 27 March 2026 at 01:00", "26 22:00 180"),
        ("Freitag von 9 bis 11 Uhr", "27 09:00 120"),
        ("morgen um 9 Uhr für eine halbe Stunde", "26 09:00 30"),
        ("el viernes de 3 a 5 de la tarde", "27 15:00 120"),
        ("vendredi de 9h à 11h30", "27 09:00 150"),
        ("demain 14h-16h", "26 14:00 120"),
        ("demain à 9h pendant 2 heures", "26 09:00 120"),
        ("domani dalle 9 alle 11", "26 09:00 120"),
        ("sexta das 14h às 15h", "27 14:00 60"),
    ],
)
def test_a_span_means(phrase, expected):
    span = spans.resolve(phrase, None, NOW)
    assert f"{span.start:%d %H:%M} {span.length.seconds // 60}" == expected


@pytest.mark.parametrize("phrase", ["next Friday 9-11", "Friday at 5 for 20 minutes", "9-17"])
def test_each_reading_of_a_span_is_one(phrase):
    with pytest.raises(AmbiguousTimeError) as asked:
        spans.resolve(phrase, None, NOW)
    assert len({spans.resolve(it, None, NOW) for it in asked.value.readings}) == 2


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("in March", "2026-03-01 31"),
        ("February", "2027-02-01 28"),
        ("2027", "2027-01-01 365"),
        ("last week", "2026-03-16 7"),
        ("this week", "2026-03-25 5"),
        ("the coming week", "2026-03-25 8"),
        ("Friday to Monday", "2026-03-27 4"),
        ("tomorrow afternoon", "2026-03-26 1"),
        ("im April", "2026-04-01 30"),
        ("la semaine prochaine", "2026-03-30 7"),
        ("los próximos 3 días", "2026-03-25 3"),
    ],
)
def test_a_period_has_its_days(phrase, expected):
    days = spans.days_of(phrase, NOW)
    assert f"{days[0]} {len(days)}" == expected


def test_a_part_of_the_day_has_its_hours():
    assert spans.part_of_day("tomorrow afternoon") == (time(12), time(18))
    assert spans.part_of_day("mañana por la mañana") == (time(9), time(12))
    assert spans.part_of_day("morgen") is None


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("I sat in the sun for a second and now I may march on", ""),
        ("Good morning, buy 2-3 apples, 1.5 kg of flour and a sundae", ""),
        ("Call Jo first, then five to ten people at a 5 star hotel in 2026", ""),
        ("Noel and Marco are fine, so do tag Sam once", ""),
        ("Hier ist die Liste", ""),
        ("The sun is out all day at 206 Main Street", ""),
        ("Move it from 2pm to 4pm", "2pm; 4pm"),
        ("Appelle Jo à 17h", "à 17h"),
        ("Tomorrow a friend comes", "Tomorrow"),
        ("At 5pm eat something", "At 5pm"),
        ("Ring Jo at 9am New York time about the rent", "at 9am New York time"),
        (
            "On the twenty-third, or tomorow at 7ish",
            "twenty-third; tomorow at 7ish",
        ),
        ("Erinnere mich morgen um 17 Uhr an den Müll", "morgen um 17 Uhr"),
        ("Zahnarzt am 3. März um halb acht", "am 3. März um halb acht"),
        ("Llama a Ana mañana a las 5 de la tarde", "mañana a las 5 de la tarde"),
    ],
)
def test_only_times_are_mentions(said, expected):
    assert "; ".join(mentions(said, NOW)) == expected


def test_any_mix_of_known_words_is_read_or_refused_quickly():
    chance, started = random.Random(1), process_time()
    english = f"{WORDS} half past to before ago hours CET UTC+99 9-11 17h30 last easter 0730 night"
    for _ in range(1500):
        pool = chance.choice([english.split(), [*languages.meanings(), *WORDS.split() * 20]])
        phrase = " ".join(chance.choices(pool, k=chance.randint(1, 6)))
        mentions(phrase, NOW)
        for read in (resolve, spans.days_of, lambda it, now: spans.resolve(it, None, now)):
            try:
                read(phrase, NOW)
            except AmbiguousTimeError as asked:
                for reading in asked.readings:
                    read(reading, NOW)
            except HiroError:
                pass
    assert process_time() - started < 30
