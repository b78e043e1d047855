cases:
  - name: inline shell starts a loop that ends at its promise
    command: ralph-loop fix the build --completion-promise "ALL DONE" --max-iterations 6
    replies: [Working., Still working., <promise>ALL DONE</promise>]
    sent-back: fix the build
    continuations: 2
    creates: {.claude/ralph-loop.local.md: false}
