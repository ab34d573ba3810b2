import asyncio

import stretto


def test_a_url_that_asks_for_the_third_protocol_works_as_any_other(cluster):
    url = f"{cluster.client.url}?protocol=3"
    flow = {"steps": {"set": {"a": 1}}, "output": "${a}"}

    async def submit():
        async with stretto.AsyncClient(url) as client:
            return await (await client.submit(flow)).result(60)

    with stretto.Client(url) as client:
        assert client.submit(flow).result(60) == asyncio.run(submit()) == 1
