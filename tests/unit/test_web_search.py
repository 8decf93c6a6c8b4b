"""The search services that take a key."""

from types import SimpleNamespace

import pytest
from aiohttp import web

from dsh_switchboard.config.settings import SearchSettings
from dsh_switchboard.model.step import Denied
from dsh_switchboard.net.proxy import Proxy
from dsh_switchboard.net.serve import serve
from dsh_switchboard.social.tools.web_search import SearchWeb, WebSearch

LINK = "http://127.0.0.1/whales"


async def brave(request):
    if request.headers["X-Subscription-Token"] != "right":
        raise web.HTTPUnprocessableEntity
    found = {"title": request.query["q"], "url": LINK, "description": "<strong>big</strong> &amp; blue"}
    return web.json_response({"web": {"results": [found]}})


async def bocha(request):
    if request.headers["Authorization"] != "Bearer right":
        return web.json_response({"code": 401, "data": None})
    found = {"name": (await request.json())["query"], "url": LINK, "snippet": "big & blue"}
    return web.json_response({"code": 200, "data": {"webPages": {"value": [found]}}})


@pytest.mark.parametrize("service", ["brave", "bocha"])
async def test_it_finds_with_the_right_key_and_tells_the_owner_of_a_wrong_one(service):
    app, alerts = web.Application(), []
    app.add_routes([web.get("/res/v1/web/search", brave), web.post("/v1/web-search", bocha)])

    async def search(key):
        settings = SimpleNamespace(search=SearchSettings(service=service, url=url, key=key))
        config, delivery = (
            SimpleNamespace(settings=settings, proxy=Proxy()),
            SimpleNamespace(alert=alerts.append),
        )
        return await WebSearch(SimpleNamespace(config=config, delivery=delivery)).search(
            SearchWeb(query="鲸"), None
        )

    async with serve(app) as url:
        assert (await search("right")).endswith(f"鲸\n{LINK}\nbig & blue")
        with pytest.raises(Denied):
            await search("wrong")
    assert [problem.code for problem in alerts] == ["SEARCH_FAILED"]
