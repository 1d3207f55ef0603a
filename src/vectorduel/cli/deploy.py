"""``vectorduel deploy``"""

from typing import Annotated

import typer


def deploy(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The server's port on 127.0.0.1; 0 takes any free one.")
    ] = 4200,
) -> None:
    """Start a Prefect server and a worker, and register the deployments of prefect.yaml.

    It runs until Ctrl-C or SIGTERM. If Prefect's settings name a server, that one is used instead.
    The server asks for a password, which is shown at the start unless PREFECT_API_AUTH_STRING sets it.
    """
    from vectorduel.flows.display import say
    from vectorduel.flows.server import made_key, only_deploy, prefect_server
    from vectorduel.utils.credentials import without_secrets

    with only_deploy(), prefect_server(port, lasting=True) as url:
        from vectorduel.flows.deploy import provide_definitions, register_deployments
        from vectorduel.flows.worker import work

        provide_definitions()
        registered = register_deployments()
        if renamed := [f"{name} is {new}" for name, new in registered.names.items() if new != name]:
            say(f"Another project uses the same names on this server, so here {', '.join(renamed)}.")
        example = f"retrain/{registered.names.get('retrain', 'retrain')}"
        if compare := registered.names.get("compare"):
            example = f"compare/{compare} --param 'data=[\"tickets.csv\"]'"
        url, key = without_secrets(url), made_key()
        if key:
            typer.echo(f"The password until this stops is {key}\n")
        export = f"  export PREFECT_API_AUTH_STRING={key}\n" if key else ""
        typer.echo(
            f"Prefect is at {url.removesuffix('/api')}. Start a run there, or in another terminal:\n\n"
            f"  export PREFECT_API_URL={url}\n{export}"
            f"  prefect deployment run {example} --watch\n"
        )
        work(registered.pool)
