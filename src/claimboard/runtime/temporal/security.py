"""What the settings for Temporal's TLS and API key add up to. The API checks them without loading the SDK."""

import ssl

from claimboard.board.basics.refusals import CannotStart
from claimboard.board.basics.settings import Settings


def uses_tls(settings: Settings) -> bool:
    """An API key turns TLS on, so that it is never sent in the clear."""
    return bool(
        settings.temporal_tls
        or settings.temporal_api_key
        or settings.temporal_tls_ca
        or settings.temporal_tls_cert
        or settings.temporal_tls_server_name
    )


def check_temporal_settings(settings: Settings) -> None:
    """A connection that can never work would otherwise be tried for ever, as if Temporal were only down."""
    ca, cert, key = settings.temporal_tls_ca, settings.temporal_tls_cert, settings.temporal_tls_key
    if bool(cert) != bool(key):
        raise CannotStart(
            "Set both CLAIMBOARD_TEMPORAL_TLS_CERT and CLAIMBOARD_TEMPORAL_TLS_KEY, or neither."
        )
    if not uses_tls(settings):
        return
    if not settings.temporal_address:
        raise CannotStart("The embedded Temporal has no TLS and no API key. Set CLAIMBOARD_TEMPORAL_ADDRESS.")
    try:
        context = ssl.create_default_context(cafile=ca)
        if cert:
            context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise CannotStart(
            "CLAIMBOARD_TEMPORAL_TLS_CA, _CERT and _KEY must be readable PEM files, and the key must be the "
            f"certificate's own, with no passphrase: {error.strerror}."
        ) from None
