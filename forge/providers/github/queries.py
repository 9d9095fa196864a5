"""The GraphQL that Compass sends to GitHub."""

from collections.abc import Iterable

PAGE_INFO = "pageInfo { hasNextPage endCursor }"
REPOSITORY = "databaseId nameWithOwner"
ITEM = "id fullDatabaseId number title url createdAt updatedAt closedAt author { __typename login }"

# An issue's `state` and a pull request's have different types, so they cannot share a name in one reply.
ISSUE = f"""fragment IssueRow on Issue {{
  {ITEM} issueState: state stateReason labels(first: 100) {{ nodes {{ name }} }}
}}"""

# `updatedAt` has whole seconds and ignores checks, threads and conflicts, so the other fields reveal those changes.
SUMMARY = """
fragment Summary on PullRequest {
  number title url state isDraft updatedAt headRefOid baseRefName mergeable mergeStateStatus reviewDecision
  reviewCount: reviews { totalCount } commentCount: comments { totalCount }
  resolutions: reviewThreads(last: 100) { nodes { isResolved } }
  lastEvent: timelineItems(last: 1, itemTypes: [
    HEAD_REF_FORCE_PUSHED_EVENT, REVIEW_DISMISSED_EVENT, ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT
  ]) { nodes { __typename ... on Node { id } } }
  checkSummary: statusCheckRollup {
    contexts { checkRunCountsByState { state count } }
    commit { status { contexts { context state targetUrl } } }
  }
}
"""

SURVEY = f"""
query Survey(
  $owner: String!, $name: String!, $issueFilter: IssueFilters!,
  $open: Boolean!, $closed: Boolean!, $issues: Boolean!, $countIssues: Boolean!, $first: Int!, $firstClosed: Int!,
  $openAfter: String, $closedAfter: String, $issuesAfter: String
) {{
  repository(owner: $owner, name: $name) {{
    {REPOSITORY}
    defaultBranchRef {{ name }}
    openIssues: issues(states: OPEN) @include(if: $countIssues) {{ totalCount }}
    open: pullRequests(states: OPEN, first: $first, after: $openAfter) @include(if: $open) {{
      {PAGE_INFO} nodes {{ ...Summary }}
    }}
    closed: pullRequests(
      states: [CLOSED, MERGED], orderBy: {{field: UPDATED_AT, direction: DESC}}, first: $firstClosed,
      after: $closedAfter
    ) @include(if: $closed) {{
      {PAGE_INFO} nodes {{ ...Summary }}
    }}
    issues(filterBy: $issueFilter, first: $first, after: $issuesAfter) @include(if: $issues) {{
      {PAGE_INFO} nodes {{ ...IssueRow }}
    }}
  }}
}}
{SUMMARY}
{ISSUE}
"""

LOCATE = (
    f"query Locate($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {REPOSITORY} }} }}"
)


def lists_of(number: int, after: str = "null") -> dict[str, str]:
    """The selections for each list of a pull request that can run to several pages."""
    page = f"first: $first, after: {after}"
    required = f"isRequired(pullRequestNumber: {number:d})"
    return {
        "checks": f"""statusCheckRollup {{ contexts({page}) {{ {PAGE_INFO} nodes {{
            __typename
            ... on CheckRun {{
              databaseId name status conclusion startedAt completedAt detailsUrl {required}
              checkSuite {{ id app {{ databaseId slug }} workflowRun {{ event workflow {{ id name }} }} }}
            }}
            ... on StatusContext {{ context state targetUrl {required} }}
        }} }} }}""",
        "reviews": f"""reviews({page}) {{ {PAGE_INFO} nodes {{
            id state submittedAt authorCanPushToRepository author {{ __typename login }} commit {{ oid }}
        }} }}""",
        "threads": f"""reviewThreads({page}) {{ {PAGE_INFO} nodes {{
            id path isResolved isOutdated resolvedBy {{ __typename login }}
        }} }}""",
        "events": f"""timelineItems({page}, itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT, REVIEW_DISMISSED_EVENT]) {{
            {PAGE_INFO} nodes {{
              __typename
              ... on HeadRefForcePushedEvent {{ createdAt }}
              ... on ReviewDismissedEvent {{ createdAt review {{ id }} }}
        }} }}""",
        "closes": f"""closingIssuesReferences({page}) {{ {PAGE_INFO} nodes {{
            number repository {{ nameWithOwner }}
        }} }}""",
    }


def items(numbers: Iterable[int], *, native_stacks: bool) -> str:
    """Each number is spelt out, because `isRequired` has to be told which pull request it is inside."""
    selections = (
        f"""{alias(number)}: issueOrPullRequest(number: {number:d}) {{
          __typename
          ...IssueRow
          ... on PullRequest {{
            ...Summary {ITEM} headRefName headRepository {{ nameWithOwner }}
            lastComments: comments(last: $first) {{ nodes {{ id createdAt }} }}
            {"stack { baseRefName }" if native_stacks else ""}
            {" ".join(lists_of(number).values())}
          }}
        }}"""
        for number in numbers
    )
    return f"""query Items($owner: String!, $name: String!, $first: Int!) {{
      repository(owner: $owner, name: $name) {{ {REPOSITORY} defaultBranchRef {{ name }} {" ".join(selections)} }}
    }} {SUMMARY} {ISSUE}"""


def next_page(number: int, name: str) -> str:
    return f"""query NextPage($owner: String!, $name: String!, $first: Int!, $after: String!) {{
      repository(owner: $owner, name: $name) {{
        pullRequest(number: {number:d}) {{ headRefOid {lists_of(number, "$after")[name]} }}
      }}
    }}"""


def alias(number: int) -> str:
    return f"n{number:d}"
