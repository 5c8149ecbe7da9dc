"""A command's `--help`, without the Python types that Typer shows beside arguments."""

from typing import Any

from typer.core import TyperArgument, TyperCommand


class PlainCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]

    def help_rows(self, ctx: Any) -> list[tuple[str, str]]:
        """Each argument and option, with what it means."""
        return [
            (parameter.metavar or row[0], row[1]) if isinstance(parameter, TyperArgument) else row
            for parameter in sorted(self.get_params(ctx), key=lambda given: not isinstance(given, TyperArgument))
            if (row := parameter.get_help_record(ctx))
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Arguments and options"):
            formatter.write_dl(self.help_rows(ctx))
