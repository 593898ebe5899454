"""Judgement of transcripts. Nothing here touches a program."""
