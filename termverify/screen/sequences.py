"""What each escape sequence means: a function of the device, with its arguments."""

import binascii
from collections.abc import Callable
from typing import Any

from termverify.screen import queries, tokens
from termverify.screen.device import Device
from termverify.screen.modes import APPLICATION_KEYPAD
from termverify.screen.pen import HIDDEN, link_masks, sgr_masks

Handler = Callable[..., None]
Action = tuple[Handler, tuple[Any, ...]]

_PARAMETER_BYTES = "0123456789:;"
_LARGEST_PARAMETER = 65535
_REMEMBERED = 16384
_LONGEST_REMEMBERED = 64
_IGNORE: Action = (Device.ignore, ())


def _each(device: Device, handler: Handler, numbers: list[int], *arguments: bool) -> None:
    for number in numbers:
        handler(device, number, *arguments)


def _set_modify_keys(device: Device, resource: int = 4, level: int = 0) -> None:
    if resource == 4:
        device.modes.modify_other_keys = level


def _interrupted(device: Device, controls: str, action: Action) -> None:
    device.print(controls)
    action[0](device, *action[1])


_ESCAPES: dict[str, Action] = {
    "7": (Device.save_cursor, ()),
    "8": (Device.restore_cursor, ()),
    "D": (Device.index, ()),
    "E": (Device.new_line, ()),
    "H": (Device.set_tab, ()),
    "M": (Device.reverse_index, ()),
    "N": (Device.single_shift, (2,)),
    "O": (Device.single_shift, (3,)),
    "Z": (queries.answer, (queries.FIXED_ANSWERS["0c"],)),
    "c": (Device.reset, ()),
    "n": (Device.lock_shift, (2,)),
    "o": (Device.lock_shift, (3,)),
    "=": (Device.set_private_mode, (APPLICATION_KEYPAD, True)),
    ">": (Device.set_private_mode, (APPLICATION_KEYPAD, False)),
    "#8": (Device.show_alignment_pattern, ()),
    # The string terminator, single-width line, UTF-8 and 7-bit replies.
    **dict.fromkeys(("\\", "#5", "%G", " F"), _IGNORE),
}
_CHARSET_SLOTS = {"(": 0, ")": 1, "*": 2, "+": 3}

# By private marker, intermediates and final byte: the handler, and its parameters' defaults.
_CONTROL_SEQUENCES: dict[str, tuple[Handler, tuple[int, ...]]] = {
    "@": (Device.insert_characters, (1,)),
    "A": (Device.up, (1,)),
    "B": (Device.down, (1,)),
    "C": (Device.forward, (1,)),
    "D": (Device.backward, (1,)),
    "E": (Device.next_line, (1,)),
    "F": (Device.previous_line, (1,)),
    "G": (Device.move_to_column, (1,)),
    "H": (Device.move_to, (1, 1)),
    "I": (Device.tab, (1,)),
    "J": (Device.erase_in_display, (0,)),
    "K": (Device.erase_in_line, (0,)),
    "L": (Device.insert_lines, (1,)),
    "M": (Device.delete_lines, (1,)),
    "P": (Device.delete_characters, (1,)),
    "S": (Device.scroll_up, (1,)),
    "T": (Device.scroll_down, (1,)),
    "X": (Device.erase_characters, (1,)),
    "Z": (Device.back_tab, (1,)),
    "^": (Device.scroll_down, (1,)),
    "`": (Device.move_to_column, (1,)),
    "a": (Device.forward_past_margin, (1,)),
    "b": (Device.repeat, (1,)),
    "d": (Device.move_to_row, (1,)),
    "e": (Device.down_past_margin, (1,)),
    "f": (Device.move_to, (1, 1)),
    "g": (Device.clear_tabs, (0,)),
    "r": (Device.set_region, (1, 0)),
    "s": (Device.set_margins_or_save_cursor, (1, 0)),
    "u": (Device.restore_cursor, ()),
    " @": (Device.scroll_left, (1,)),
    " A": (Device.scroll_right, (1,)),
    " q": (Device.set_cursor_shape, (0,)),
    "!p": (Device.soft_reset, ()),
    '"q': (Device.protect, (0,)),
    "'}": (Device.insert_columns, (1,)),
    "'~": (Device.delete_columns, (1,)),
    "$p": (queries.ansi_mode, (0,)),
    "?$p": (queries.private_mode, (0,)),
    "?J": (lambda device, which: device.erase_in_display(which, selective=True), (0,)),
    "?K": (lambda device, which: device.erase_in_line(which, selective=True), (0,)),
    ">m": (_set_modify_keys, (0, 0)),
    ">n": (_set_modify_keys, (0,)),
    "?u": (queries.kitty_flags, ()),
    ">u": (lambda device, flags: device.modes.push_kitty(flags), (0,)),
    "<u": (lambda device, count: device.modes.pop_kitty(count), (1,)),
    "=u": (lambda device, flags, how: device.modes.set_kitty(flags, how), (0, 1)),
}
# These take any number of modes.
_MODE_SEQUENCES: dict[str, Action] = {
    "h": (Device.set_ansi_mode, (True,)),
    "l": (Device.set_ansi_mode, (False,)),
    "?h": (Device.set_private_mode, (True,)),
    "?l": (Device.set_private_mode, (False,)),
    "?s": (Device.save_mode, ()),
    "?r": (Device.restore_mode, ()),
}
# In these, the first parameter selects the function.
_SELECTED: dict[str, Action] = {
    "6n": (queries.cursor_position, ("",)),
    "?6n": (queries.cursor_position, ("?",)),
    "?996n": (queries.color_scheme, ()),
    "?4m": (queries.modify_other_keys, ()),
    "22t": (Device.push_title, ()),
    "23t": (Device.pop_title, ()),
    **{f"{query}t": (queries.size, (query,)) for query in (14, 15, 16, 18, 19)},
    **{query: (queries.answer, (text,)) for query, text in queries.FIXED_ANSWERS.items()},
}
# Icon name, folder, notification, pointer, colour resets and prompt marks.
_INERT_COMMANDS = frozenset((1, 7, 9, 22, 104, 110, 111, 112, 133))


def _interpret(sequence: str) -> Action:
    # First, because 24-bit colours are the one kind of sequence that seldom repeats.
    if sequence[-1] == "m" and sequence[1] == "[" and len(sequence) <= tokens.LONGEST:
        parameters = sequence[2:-1]
        if not parameters.strip(_PARAMETER_BYTES):
            masks = sgr_masks(parameters)
            return Device.hide_text if masks[1] & HIDDEN else Device.change_pen, masks
    controls, sequence = tokens.separate_controls(sequence)
    if controls:
        return _interrupted, (controls, _interpret(sequence))
    opener = sequence[1:2]
    action = None
    if opener in tokens.STRING_OPENERS:
        action = _string(sequence)
    elif len(sequence) <= tokens.LONGEST and tokens.is_finished(sequence):
        action = _control_sequence(sequence[2:]) if opener == "[" else _escape(sequence[1:])
    return action or (Device.note_unknown, (sequence,))


def _escape(body: str) -> Action | None:
    if body[0] in _CHARSET_SLOTS:
        return Device.designate, (_CHARSET_SLOTS[body[0]], body[1:])
    return _ESCAPES.get(body)


def _control_sequence(body: str) -> Action | None:
    marker = body[0] if body[0] in "<=>?" else ""
    ending = body[len(marker) :].lstrip(_PARAMETER_BYTES)
    parameters = body[len(marker) : -len(ending)]
    name = marker + ending
    if body == ">m":
        return _set_modify_keys, ()
    if ":" in parameters:
        return None
    numbers = [min(int(field or 0), _LARGEST_PARAMETER) for field in parameters.split(";")]
    if name == "T" and len(numbers) > 1:
        return None  # highlight mouse tracking
    if name in _CONTROL_SEQUENCES:
        handler, defaults = _CONTROL_SEQUENCES[name]
        given = zip([*numbers, 0], defaults, strict=False)
        return handler, tuple([number or default for number, default in given])
    if name in _MODE_SEQUENCES:
        handler, arguments = _MODE_SEQUENCES[name]
        return _each, (handler, numbers, *arguments)
    if name == "t" and numbers[:2] in ([22, 1], [23, 1]):
        return _IGNORE  # the stack of icon names
    return _SELECTED.get(f"{marker}{numbers[0]}{ending}")


def _string(sequence: str) -> Action | None:
    if sequence.endswith(tokens.CANCELS):
        return None
    if len(sequence) > tokens.longest_string(sequence):
        # What the clipboard held before must not pass for what was copied now.
        return (Device.set_clipboard, (None,)) if sequence.startswith(tokens.COPY) else None
    if sequence[1] == "]":
        return _operating_system_command(sequence[2:])
    if sequence.startswith("\x1bP$q"):
        return queries.setting, (sequence[4:],)
    if sequence.startswith("\x1bP+q"):
        return queries.answer, (queries.capabilities(sequence[4:]),)
    return None


def _operating_system_command(body: str) -> Action | None:
    number, _, text = body.removesuffix("\a").partition(";")
    if not (number.isascii() and number.isdigit() and len(number) < 5):
        return None
    command = int(number)
    if command in (0, 2):
        return Device.set_title, (_without_controls(text),)
    if command == 8:
        return Device.change_pen, link_masks(_without_controls(text.partition(";")[2]))
    if command == 52:
        return _copy(text.partition(";")[2])
    if command in (4, 10, 11, 12):
        terminator = "\a" if body.endswith("\a") else queries.ST
        return queries.colors, (command, text.split(";"), terminator)
    return _IGNORE if command in _INERT_COMMANDS else None


def _without_controls(text: str) -> str:
    return "".join(each for each in text if not (each < " " or "\x7f" <= each <= "\x9f"))


def _copy(encoded: str) -> Action:
    if encoded == "?":
        return _IGNORE  # a request to read the clipboard, which most terminals refuse
    try:
        # The padding is often left out.
        text = binascii.a2b_base64(encoded + "==").decode(errors="replace")
    except ValueError:
        text = ""
    return Device.set_clipboard, (text,)


class _Actions(dict[str, Action]):
    """Programs repeat their sequences, so each is interpreted once."""

    def __missing__(self, sequence: str) -> Action:
        action = _interpret(sequence)
        if len(sequence) <= _LONGEST_REMEMBERED:
            if len(self) >= _REMEMBERED:
                self.clear()
            self[sequence] = action
        return action


ACTIONS = _Actions()
