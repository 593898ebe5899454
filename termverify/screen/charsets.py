"""The character sets that can stand in for ASCII, by the final byte that designates each."""

Charset = dict[int, int]

CHARSETS: dict[str, Charset] = {
    "0": str.maketrans("_`abcdefghijklmnopqrstuvwxyz{|}~", " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·"),
    "A": str.maketrans("#", "£"),
    "B": {},
    "1": {},
    "2": {},
}
ASCII = CHARSETS["B"]
