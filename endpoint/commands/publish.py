"""The publish command."""

import os
from typing import Annotated

import typer

from endpoint.console import DEFAULT_STORE, StoreOption, count, open_graph, progress_bar

app = typer.Typer()


@app.command()
def publish(
    url: Annotated[str, typer.Argument(metavar="URL", help="The other store's SPARQL Update endpoint.")],
    store: StoreOption = DEFAULT_STORE,
    graph: Annotated[
        str, typer.Option(metavar="IRI", help="The named graph to keep in step.")
    ] = "urn:damagegraph:reports",
    query_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Its query endpoint, if that is another.")
    ] = None,
    user: Annotated[
        str | None, typer.Option(help="Log in as this user, with Basic or Digest as the store asks.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Empty that graph first, whatever it holds.")] = False,
) -> None:
    """Bring an external SPARQL 1.1 store up to date, removals included.

    The user's password, or with no --user a bearer token, is read from DAMAGEGRAPH_PUBLISH_SECRET.
    """
    from kg.publish import RemoteStore, publish

    remote = RemoteStore(url, query_url, user, os.environ.get("DAMAGEGRAPH_PUBLISH_SECRET"))
    with open_graph(store).read() as catalog, progress_bar("Sending triples") as advance:
        sent = publish(catalog, remote, graph, replace=replace, progress=advance)
    how = "loaded afresh" if sent.whole else "brought up to date"
    print(f"{graph} was {how}: {count(sent.added, 'triple')} sent, {sent.removed:,} removed.")
