"""Bank accounts as streams of events, with optimistic concurrency and a projection.

An event's ID is its account's version. A stream refuses an ID that is not above its last, so of two
writers that decided on the same version only one succeeds, and the other decides again.
"""

import asyncio

import rstream
import rstream.asyncio

Store = rstream.asyncio.Store[str]

ACCOUNTS = ("account:ann", "account:bob")


async def transact(store: Store, account: str, amount: int) -> tuple[bool, int]:
    """Deposit or withdraw. Return whether the balance allowed it, and the number of conflicts."""
    conflicts = 0
    while True:
        history = await store.xrange(account)
        if sum(int(event["amount"]) for _, event in history) + amount < 0:
            return False, conflicts
        await asyncio.sleep(0.001)  # a fraud check, during which others get ahead
        try:
            await store.xadd(account, {"amount": amount}, id=f"{len(history) + 1}-0")
        except rstream.ResponseError as error:
            if "equal or smaller" not in str(error):
                raise
            conflicts += 1
        else:
            return True, conflicts


class Balances:
    """A projection: a view that follows the events, and can be rebuilt from them at any time."""

    def __init__(self) -> None:
        self.of = dict.fromkeys(ACCOUNTS, 0)
        self.positions = dict.fromkeys(ACCOUNTS, "0-0")

    async def advance(self, store: Store, block: int | None = None) -> None:
        for account, events in await store.xread(self.positions, block=block):
            self.of[account] += sum(int(event["amount"]) for _, event in events)
            self.positions[account] = events[-1][0]

    async def follow(self, store: Store) -> None:
        while True:
            await self.advance(store, block=0)


async def main() -> None:
    async with rstream.asyncio.open(decode_responses=True) as store:
        live, rebuilt = Balances(), Balances()
        follower = asyncio.create_task(live.follow(store))

        await transact(store, "account:ann", 100)
        await transact(store, "account:bob", 250)
        withdrawals = [transact(store, account, -30) for account in ACCOUNTS for _ in range(10)]
        outcomes = await asyncio.gather(*withdrawals)

        follower.cancel()
        await live.advance(store)
        await rebuilt.advance(store)

    print("accepted ", sum(accepted for accepted, _ in outcomes), "of", len(outcomes))
    print("conflicts", sum(conflicts for _, conflicts in outcomes))
    print("live     ", live.of)
    print("rebuilt  ", rebuilt.of)


if __name__ == "__main__":
    asyncio.run(main())
