"""A deployment's form: a parameter for each declared option."""

import inspect
from collections.abc import Callable

from vectorduel.utils.options import Function, Options, added_fields, as_parameter, help_of, set_keywords


def parameters(options: type[Options]) -> Callable[[Function], Function]:
    """Give a flow the parameters of ``options``, for its ``**options``. Its docstring ends with ``Args``."""

    def decorate(function: Function) -> Function:
        fields = added_fields(function, options)
        set_keywords(function, (as_parameter(name, field) for name, field in fields.items()))
        entries = (f"    {name}: {help_of(field)}" for name, field in fields.items())
        function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), *entries])
        return function

    return decorate
