"""A workflow on a test server's Temporal."""

import json

from claimboard.workflows.search_attributes import PHASE


class Workflow:
    """`Workflow(server, "claim", run_id)`. Each call first waits until Temporal has been told everything."""

    def __init__(self, server, kind, subject_id):
        self._server, self.id = server, f"{kind}-{subject_id}"

    def use(self, use):
        """Runs `await use(handle)`."""
        self._server.caught_up()
        return self._server.temporal(lambda client: use(client.get_workflow_handle(self.id)))

    def result(self):
        return self.use(lambda handle: handle.result())

    def describe(self):
        return self.use(lambda handle: handle.describe())

    def history(self):
        return self.use(lambda handle: handle.fetch_history()).events

    def phase(self):
        return self.describe().typed_search_attributes.get(PHASE)

    def pending_activities(self):
        return {one.activity_id: one for one in self.describe().raw_description.pending_activities}

    def events(self, kind):
        """The attributes of each event of one kind, such as `timer_started`."""
        field = f"{kind}_event_attributes"
        return [getattr(event, field) for event in self.history() if event.HasField(field)]

    def by_summary(self, kind):
        """The same, under the summaries that the Temporal UI shows."""
        field = f"{kind}_event_attributes"
        return {
            json.loads(event.user_metadata.summary.data): getattr(event, field)
            for event in self.history()
            if event.HasField(field)
        }

    def signals(self):
        return [signal.signal_name for signal in self.events("workflow_execution_signaled")]

    def stored(self):
        """Every byte of the history."""
        return b"".join(event.SerializeToString() for event in self.history())
