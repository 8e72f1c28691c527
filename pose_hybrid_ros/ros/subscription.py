"""A subscription that matches the quality of service of its publishers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node, SubscriptionEventCallbacks  # the defining module differs between distributions
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from ..core.errors import InputError


class _PolledCallbackGroup(ReentrantCallbackGroup):
    """Keeps a subscription out of the executor, one wake-up of which costs as much as taking thirty raw messages."""

    def can_execute(self, entity: Any) -> bool:
        return False


class _Qos(NamedTuple):
    is_reliable: bool
    is_latched: bool


class AdaptiveSubscription:
    """One topic. Without a ``callback``, its messages stay queued and serialised until ``take_messages``."""

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        queue_size: int,
        callback: Callable[[Any], None] | None = None,
        accept_latched: bool = False,
    ) -> None:
        """With ``accept_latched``, messages from before the subscription arrive too, and any may arrive twice."""
        self.message_type = message_type
        self.topic = topic
        self.has_publisher = False  #: as of the last ``match_publishers``
        self._type_name = f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"
        self._node = node
        self._queue_size = queue_size
        self._callback = callback
        self._accept_latched = accept_latched
        self._required_qos = [_Qos(is_reliable=True, is_latched=False)]
        self._subscriptions: dict[_Qos, Any] = {}

    @property
    def is_reliable(self) -> bool:
        """False if a publisher offers only best effort, which loses most large messages."""
        return all(qos.is_reliable for qos in self._required_qos)

    def query_offers(self) -> list[QoSProfile]:
        """Return the quality of service of each publisher of this topic and type."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        return [publisher.qos_profile for publisher in publishers if publisher.topic_type == self._type_name]

    def match_publishers(self) -> None:
        """Query the publishers, and destroy the subscriptions that no longer match them. ``open`` creates the rest."""
        offers = self.query_offers()
        self.has_publisher = bool(offers)
        # A transient-local subscription does not match a volatile publisher, and a volatile one gets no history.
        offers_by_durability: dict[bool, list[Any]] = {}
        for offer in offers:
            is_latched = self._accept_latched and offer.durability == DurabilityPolicy.TRANSIENT_LOCAL
            offers_by_durability.setdefault(is_latched, []).append(offer)
        self._required_qos = [
            _Qos(all(offer.reliability != ReliabilityPolicy.BEST_EFFORT for offer in group), is_latched)
            for is_latched, group in offers_by_durability.items()
        ] or [_Qos(is_reliable=True, is_latched=False)]
        for qos in self._subscriptions.keys() - self._required_qos:
            self._node.destroy_subscription(self._subscriptions.pop(qos))

    def open(self) -> None:
        """Subscribe, unless that is done already."""
        for qos in self._required_qos:
            if qos not in self._subscriptions:
                self._subscriptions[qos] = self._create_subscription(qos)

    def close(self) -> None:
        """Unsubscribe, and discard the queued messages."""
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.popitem()[1])

    def take_messages(self) -> Iterator[bytes]:
        """Yield the queued messages, oldest first. One queue's worth at most, so a flood cannot block the caller."""
        for subscription in self._subscriptions.values():
            with subscription.handle:
                for _ in range(self._queue_size):
                    message_and_info = subscription.handle.take_message(self.message_type, True)
                    if message_and_info is None:
                        break
                    yield message_and_info[0]

    def deserialize(self, data: bytes) -> Any:
        """Return the message of ``take_messages``' bytes, or raise ``InputError``."""
        try:
            return deserialize_message(data, self.message_type)
        except (RuntimeError, MemoryError):
            type_name = self.message_type.__name__
            raise InputError(f"a {type_name} on {self.topic} is damaged and cannot be deserialised") from None

    def _create_subscription(self, qos: _Qos) -> Any:
        profile = QoSProfile(
            depth=self._queue_size,
            reliability=ReliabilityPolicy.RELIABLE if qos.is_reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if qos.is_latched else DurabilityPolicy.VOLATILE,
        )
        return self._node.create_subscription(
            self.message_type,
            self.topic,
            self._callback or (lambda message: None),
            profile,
            callback_group=None if self._callback else _PolledCallbackGroup(),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )
