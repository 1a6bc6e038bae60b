"""Decides who may read and write. Every request passes here before it reaches a view.

GET, HEAD and OPTIONS read, and all other methods write, unless the view is marked with `reads` or `public`.
"""

import hmac
import ipaddress
import socket
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, current_app, request
from itsdangerous import TimestampSigner
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, MisdirectedRequest, Unauthorized

from endpoint.negotiation import wants_page
from endpoint.settings import ServerSettings

LINK_SECONDS = 15 * 60
SESSION_SECONDS = 7 * 24 * 3600

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via")
# A view that needs another value sets the header itself.
_DEFAULT_HEADERS = {
    "Cache-Control": "private, no-cache",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

View = TypeVar("View", bound=Callable[..., object])


def reads(view: View) -> View:
    """Mark a view that changes nothing, though it takes POST."""
    view.__dict__["access"] = "read"
    return view


def public(view: View) -> View:
    """Mark a view that shows nothing of the store, and so never needs the token."""
    view.__dict__["access"] = "public"
    return view


def access_of(view: object, method: str) -> str:
    """Give what a request needs: "public", "read" or "write"."""
    return getattr(view, "access", "read" if method in _SAFE_METHODS else "write")


def current_guard() -> "Guard":
    guard: Guard = current_app.extensions["guard"]
    return guard


def can_write() -> bool:
    """Say whether this request has the token or a session. Templates can call it too."""
    return current_guard().has_token() or current_guard().has_session()


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


class Guard:
    """The checks of Host, Origin and token for one application."""

    def __init__(self, app: Flask, settings: ServerSettings) -> None:
        self._settings = settings
        names = ("localhost", settings.host, *settings.allow_host)
        own_name = () if is_loopback(settings.host) else (socket.gethostname(),)
        self._names = {_host_name(name) for name in (*names, *own_name)}
        self._origins = {origin.lower().rstrip("/") for origin in settings.allow_origin}
        self._links = TimestampSigner(settings.token, salt="link")
        self._sessions = TimestampSigner(settings.token, salt="session")
        app.extensions["guard"] = self
        app.before_request(self._check)
        app.after_request(self._add_headers)
        app.add_template_global(can_write)

    def is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), self._settings.token.encode())

    def has_token(self) -> bool:
        """Look for the token as a bearer token, or as the password of Basic, which is all that some clients send."""
        given = request.authorization
        return given is not None and self.is_token(given.token or given.password or "")

    def has_session(self) -> bool:
        return self._sessions.validate(request.cookies.get(_cookie_name(), ""), SESSION_SECONDS)

    def link_code(self) -> str:
        """Make a code that signs a browser in. It soon expires, so the token itself stays out of any history."""
        return self._links.sign("link").decode()

    def is_link_code(self, code: str) -> bool:
        return self._links.validate(code, LINK_SECONDS)

    def start_session(self, response: Response) -> None:
        session = self._sessions.sign("session").decode()
        secure = (request.origin or request.url).startswith("https:")
        response.set_cookie(_cookie_name(), session, httponly=True, samesite="Strict", secure=secure)

    def end_session(self, response: Response) -> None:
        response.delete_cookie(_cookie_name())

    def _check(self) -> Response | None:
        self._check_host()
        self._check_origin()
        if request.method == "OPTIONS" and request.access_control_request_method:
            return Response(status=204)  # a browser's preflight never has credentials
        access = access_of(current_app.view_functions.get(request.endpoint or ""), request.method)
        if request.routing_exception:
            access = "read"  # all that follows is a 404, a 405 or a redirect
        if access == "public" or (request.endpoint or "").rpartition(".")[2] == "static":
            return None
        if self.has_token() or (access == "read" and self._reading_is_open()):
            return None
        if not self.has_session():
            raise _unauthorized(access)
        if access == "write" and not _is_same_origin():
            raise Forbidden("A session writes only from this server's own pages. Other clients send the token.")
        return None

    def _check_host(self) -> None:
        # Any site can point its own name at this machine, whereas an address is no site's name.
        name = _host_name(request.host)
        if name not in self._names and not _address(name):
            raise MisdirectedRequest(f"This server does not answer to the name {name!r}. See --allow-host.")

    def _check_origin(self) -> None:
        if request.origin is None:
            # An image or a script on another site sends no Origin. Following a link from there is harmless.
            elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
            is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
            if elsewhere and not is_link:
                raise Forbidden("Requests from other sites are refused. See --allow-origin.")
        elif not _is_same_origin() and not self._origin_is_listed():
            raise Forbidden(f"Requests from pages of {request.origin} are refused. See --allow-origin.")

    def _origin_is_listed(self) -> bool:
        return request.origin is not None and not self._origins.isdisjoint((request.origin.lower(), "*"))

    def _reading_is_open(self) -> bool:
        # A reverse proxy on this machine brings requests from anywhere to the loopback address.
        proxied = any(header in request.headers for header in _PROXY_HEADERS)
        local = is_loopback(self._settings.host) and is_loopback(_host_name(request.host)) and not proxied
        return local or self._settings.public_read

    def _add_headers(self, response: Response) -> Response:
        for name, value in _DEFAULT_HEADERS.items():
            response.headers.setdefault(name, value)
        if self._origins:
            response.vary.add("Origin")
        if self._origin_is_listed():
            response.access_control_allow_origin = request.origin
            response.headers["Access-Control-Allow-Methods"] = "GET, HEAD, POST, PUT, DELETE"
            response.headers["Access-Control-Allow-Headers"] = "Accept, Authorization, Content-Type, If-None-Match"
            response.headers["Access-Control-Expose-Headers"] = "ETag, Location"
        return response


def _unauthorized(access: str) -> Unauthorized:
    # A browser would answer a Basic challenge with its own dialogue, where the sign-in form belongs.
    in_browser = "Sec-Fetch-Mode" in request.headers or wants_page()
    schemes = ("bearer",) if in_browser else ("basic", "bearer")
    problem = "The token is wrong" if request.authorization else f"To {access} here, the token is needed"
    return Unauthorized(
        f"{problem}. Send it as `Authorization: Bearer TOKEN`, or sign in at /sign-in.",
        www_authenticate=[WWWAuthenticate(scheme, {"realm": "damagegraph"}) for scheme in schemes],
    )


def _is_same_origin() -> bool:
    # Behind a proxy the scheme and the Host may differ from the page's, so the browser's own word comes first.
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    return (request.origin or "").lower().partition("://")[2] == request.host.lower()


def _cookie_name() -> str:
    # Browsers share cookies between ports, and two stores may be served on one machine.
    return f"damagegraph-{request.environ.get('SERVER_PORT', '')}"


def _host_name(host: str) -> str:
    try:
        return urlsplit(host if "//" in host else f"//{host}").hostname or "?"
    except ValueError:
        return "?"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
