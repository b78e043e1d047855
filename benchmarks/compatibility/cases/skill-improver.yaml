cases:
  - name: a Stop loop finds its id in a tool result and ends at its marker
    files:
      .claude/skill-improver.20260101000000-abcd1234.local.md: |
        ---
        session_id: "20260101000000-abcd1234"
        iteration: 1
        max_iterations: 5
        skill_path: "skills/demo"
        skill_name: "demo"
        ---
    shell: printf 'Session %s\n' 'ID:'' 20260101000000-abcd1234'
    replies: [Working., Still working., <skill-improvement-complete>]
    sent-back: Continue improving the skill
    continuations: 2
