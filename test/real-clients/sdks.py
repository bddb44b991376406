"""Reviews the staged change with one SDK on its defaults, and prints the review."""

import asyncio
import subprocess
import sys
from typing import Literal

from pydantic import BaseModel

TASK = "Review the change."


class Review(BaseModel):
    severity: Literal["low", "medium", "high"]
    path: str
    reason: str


def read_diff() -> str:
    """Gives the change."""
    return subprocess.check_output(["git", "diff", "HEAD"], text=True)


def openai_sdk(stream: bool) -> Review:
    from openai import OpenAI

    responses = OpenAI().responses
    request = dict(model="gpt-5", input=read_diff(), text_format=Review)
    if not stream:
        return responses.parse(**request).output_parsed
    with responses.stream(**request) as events:
        return events.get_final_response().output_parsed


def anthropic_sdk(stream: bool) -> Review:
    from anthropic import Anthropic

    messages = Anthropic().messages
    turns = [{"role": "user", "content": read_diff()}]
    request = dict(model="any", max_tokens=1024, messages=turns, output_format=Review)
    if not stream:
        return messages.parse(**request).parsed_output
    with messages.stream(**request) as events:
        return events.get_final_message().parsed_output


def agents_sdk(stream: bool) -> Review:
    from agents import Agent, Runner, function_tool

    agent = Agent(name="Reviewer", tools=[function_tool(read_diff)], output_type=Review)

    async def streamed() -> Review:
        result = Runner.run_streamed(agent, TASK)
        async for _ in result.stream_events():
            pass
        return result.final_output

    return asyncio.run(streamed()) if stream else Runner.run_sync(agent, TASK).final_output


def pydantic_ai(stream: bool) -> Review:
    from pydantic_ai import Agent

    agent = Agent("openai:gpt-5", tools=[read_diff], output_type=Review)
    return agent.run_stream_sync(TASK).get_output() if stream else agent.run_sync(TASK).output


print(globals()[sys.argv[1]](sys.argv[2] == "streamed").model_dump_json())
