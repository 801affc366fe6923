"""Connects to Temporal."""

import asyncio

import structlog
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.service import RPCError, RPCStatusCode

from board.settings import Settings
from runtime.embedded_temporal import temporal_address
from workflows import search_attributes

RETRY_SECONDS = 0.25

log = structlog.get_logger()


async def connect(settings: Settings) -> Client:
    """Waits for as long as it takes: nothing that agents do depends on Temporal being up."""
    last_reason = None
    while True:
        address = temporal_address(settings)
        try:
            client = await Client.connect(
                address, namespace=settings.temporal_namespace, data_converter=pydantic_data_converter
            )
            await _register_search_attributes(client)
            return client
        except (RuntimeError, RPCError) as error:
            if str(error) != last_reason and settings.temporal_address:
                log.warning("waiting for Temporal", address=address, reason=str(error))
            last_reason = str(error)
            await asyncio.sleep(RETRY_SECONDS)


async def _register_search_attributes(client: Client) -> None:
    operator, keyword = client.operator_service, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
    try:
        known = await operator.list_search_attributes(ListSearchAttributesRequest(namespace=client.namespace))
        if missing := {
            name: keyword for name in search_attributes.NAMES if name not in known.custom_attributes
        }:
            request = AddSearchAttributesRequest(namespace=client.namespace, search_attributes=missing)
            await operator.add_search_attributes(request)
    except RPCError as error:
        if error.status not in (RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.UNIMPLEMENTED):
            raise
        log.info("this namespace must have these Keyword search attributes", names=search_attributes.NAMES)
