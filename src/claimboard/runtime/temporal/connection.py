"""Connects to Temporal."""

import asyncio
import logging
from pathlib import Path

import structlog
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from claimboard.board.basics.settings import Settings
from claimboard.runtime.temporal.embedded import temporal_address
from claimboard.runtime.temporal.security import uses_tls
from claimboard.workflows.messages import KEYWORDS

RETRY_SECONDS = 0.25

log = structlog.get_logger()


async def connect(settings: Settings) -> Client:
    """Waits for as long as it takes: nothing that agents do depends on Temporal being up."""
    runtime, tls, last_reason = _runtime(), _tls(settings), None
    while True:
        address = temporal_address(settings)
        try:
            client = await Client.connect(
                address,
                namespace=settings.temporal_namespace,
                api_key=settings.temporal_api_key,
                tls=tls,
                data_converter=pydantic_data_converter,
                runtime=runtime,
            )
            await register_search_attributes(client)
            return client
        except (RuntimeError, RPCError) as error:
            if str(error) != last_reason and settings.temporal_address:
                log.warning("waiting for Temporal", address=address, reason=str(error))
            last_reason = str(error)
            await asyncio.sleep(RETRY_SECONDS)


def _tls(settings: Settings) -> TLSConfig | bool:
    def read(file: Path | None) -> bytes | None:
        return file.read_bytes() if file else None

    return uses_tls(settings) and TLSConfig(
        server_root_ca_cert=read(settings.temporal_tls_ca),
        client_cert=read(settings.temporal_tls_cert),
        client_private_key=read(settings.temporal_tls_key),
        domain=settings.temporal_tls_server_name,
    )


def _runtime() -> Runtime:
    """The SDK's core would otherwise write lines of another shape, straight to the console."""
    forwarding = LogForwardingConfig(logging.getLogger("temporalio.core"))
    return Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(LoggingConfig.default.filter, forwarding)))


async def register_search_attributes(client: Client) -> None:
    operator, keyword = client.operator_service, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
    try:
        known = await operator.list_search_attributes(ListSearchAttributesRequest(namespace=client.namespace))
        if missing := {name: keyword for name in KEYWORDS if name not in known.custom_attributes}:
            request = AddSearchAttributesRequest(namespace=client.namespace, search_attributes=missing)
            await operator.add_search_attributes(request)
    except RPCError as error:
        if error.status == RPCStatusCode.ALREADY_EXISTS:  # Another process was quicker.
            return
        if error.status not in (RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.UNIMPLEMENTED):
            raise
        log.info("this namespace must have these Keyword search attributes", names=KEYWORDS)
