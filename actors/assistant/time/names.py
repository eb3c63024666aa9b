"""English weekday, month and unit names shared by the time parsers."""

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
MONTH = f"(?:{'|'.join(MONTHS)})"
PART = "(?:morning|afternoon|evening|night)"
UNIT = "(?:day|week|fortnight|month|year)"
#: They say nothing about when.
FILLER = frozenset(("due", "by", "on", "the", "of", "for", "until", "to", "later"))
