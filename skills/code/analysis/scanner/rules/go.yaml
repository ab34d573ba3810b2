languages: [go]

utils:
  function: {any: [{kind: function_declaration}, {kind: method_declaration}, {kind: func_literal}]}
  first-argument: {has: {field: arguments, has: {nthChild: 1, pattern: $VALUE}}}
  in-loop: {inside: {kind: block, stopBy: {matches: function}, inside: {kind: for_statement}}}
  input:
    kind: call_expression
    has: {field: function, regex: '^\w+\.((Post)?FormValue|PathValue|URL\.Query|Header\.Get)$|^(c|ctx)\.(Query|Param|PostForm|QueryParam)$|^mux\.Vars$'}
  number: {kind: call_expression, has: {field: function, regex: '^(strconv\.(Atoi|Parse\w+)|uuid\.Parse|len)$'}}

rules:
  - id: go-sql-injection
    category: unsafe
    severity: high
    cwe: 89
    message: Input from a request becomes part of an SQL statement.
    fix: Pass the value as a parameter of the statement.
    words: [.Query, .Exec, .Raw(]
    taint:
      source: {matches: input}
      evidence: '(?i)["`]\s*(select|insert|update|delete)\s'
      sink:
        kind: call_expression
        any:
          - {has: {field: function, regex: '\.(Query|QueryRow|Exec|Raw)$', not: {regex: '^(c|ctx)\.'}}, matches: first-argument}
          - all:
              - has: {field: function, regex: '\.(Query|QueryRow|Exec)Context$'}
              - has: {field: arguments, has: {nthChild: 2, pattern: $VALUE}}
      sanitizer: {matches: number}
    finds: ["func f(r *http.Request) { id := r.URL.Query().Get(\"id\"); db.QueryContext(ctx, \"SELECT \" + id) }"]
    spares: ["func f(r *http.Request) { db.Query(\"SELECT $1\", r.FormValue(\"id\")) }"]

  - id: go-command-injection
    category: unsafe
    severity: high
    cwe: 78
    message: Input from a request becomes part of a shell command.
    fix: Run the program itself, with the value as one argument.
    words: [exec.Command]
    taint:
      source: {matches: input}
      sink: {kind: call_expression, regex: '^exec\.Command(Context)?\((\w+,\s*)?"(/bin/)?(ba)?sh",\s*"-c"'}
      sanitizer: {matches: number}
    finds: ["func f(r *http.Request) { exec.Command(\"sh\", \"-c\", \"ping \" + r.FormValue(\"h\")) }"]
    spares: ["func f(r *http.Request) { exec.Command(\"ping\", r.FormValue(\"h\")) }"]

  - id: go-path-traversal
    category: unsafe
    severity: high
    cwe: 22
    message: Input from a request chooses a file's path.
    fix: Open it through an `os.Root`, or keep only its last part.
    words: [os., ioutil.]
    taint:
      source: {matches: input}
      sink:
        kind: call_expression
        has: {field: function, regex: '^(os|ioutil)\.(Open|OpenFile|Create|ReadFile|WriteFile|Remove|RemoveAll)$'}
        matches: first-argument
      sanitizer: {any: [{matches: number}, {kind: call_expression, has: {field: function, regex: '^(file)?path\.Base$'}}]}
    finds: ["func f(r *http.Request) { os.ReadFile(filepath.Join(dir, r.FormValue(\"f\"))) }"]
    spares: ["func f(r *http.Request) { os.ReadFile(filepath.Base(r.FormValue(\"f\"))) }"]

  - id: go-no-tls-check
    category: unsafe
    severity: high
    cwe: 295
    message: The server's certificate or host key is not checked.
    fix: Keep the check, and name the authority or the keys that you trust.
    words: [Insecure]
    rule:
      any:
        - {kind: keyed_element, regex: '^InsecureSkipVerify:\s*true$'}
        - {kind: call_expression, regex: '^ssh\.InsecureIgnoreHostKey\(\)$'}
    finds: ["var c = tls.Config{InsecureSkipVerify: true}"]
    spares: ["var c = tls.Config{InsecureSkipVerify: options.Insecure}"]

  - id: go-secret
    category: unsafe
    severity: high
    cwe: 798
    message: A password or a key seems to be written in the code.
    fix: Read it from the environment or a store of secrets, and replace this one.
    rule:
      any: [{kind: const_spec}, {kind: var_spec}, {kind: short_var_declaration}, {kind: keyed_element}]
      regex: '(?i)^\w*(password|passwd|secret|(secret|api|access|private)_?key|(auth|access|api)_?token)\s*(:=|=|:)\s*"[^\s"{}<>]{12,}"$'
      all: [{regex: '".*\d'}]
      not: {regex: '(?i)example|change|dummy|your|xxx|test|://'}
    finds: ["const apiKey = \"k9f2m1x8q7w3z5v4\""]
    spares: ["var apiKey = os.Getenv(\"API_KEY_2\")"]

  - id: go-regexp-in-loop
    category: slow
    severity: low
    message: The same pattern is compiled on every turn of the loop.
    fix: Compile it once, outside.
    words: [regexp.]
    rule:
      kind: call_expression
      has: {field: function, regex: '^regexp\.(MustCompile|Compile|MatchString|Match)$'}
      all: [{matches: first-argument}, {matches: in-loop}]
    constraints: {VALUE: {any: [{kind: interpreted_string_literal}, {kind: raw_string_literal}]}}
    finds: ["func f() { for _, a := range b { regexp.MatchString(`a+`, a) } }"]
    spares: ["func f() { for _, a := range b { regexp.MustCompile(a) } }"]

  - id: go-concatenation-in-loop
    category: slow
    severity: low
    message: Each turn copies the whole string, so the loop takes quadratic time.
    fix: Use a `strings.Builder`.
    words: [+=]
    rule:
      kind: assignment_statement
      regex: '^\w+ \+= ("|fmt\.Sprint|.*\+ ")'
      has: {field: left, has: {pattern: $TEXT}}
      inside:
        kind: for_statement
        stopBy: {matches: function}
        not: {has: {kind: identifier, pattern: $TEXT, stopBy: end, inside: {any: [{kind: var_spec}, {kind: expression_list, inside: {kind: short_var_declaration, field: left}}]}}}
    finds: ["func f() { s := \"\"; for _, a := range b { s += a + \",\" } }"]
    spares: ["func f() { for _, a := range b { s := a; s += \",\" } }", "func f() { for range b { n += 1 } }"]

  - id: go-defer-in-loop
    category: anti-pattern
    severity: medium
    cwe: 772
    message: What each turn defers stays open until the whole function returns.
    fix: Move the loop's body to a function of its own.
    words: [defer]
    rule:
      kind: defer_statement
      matches: in-loop
      not: {precedes: {any: [{kind: return_statement}, {kind: break_statement}], stopBy: end}}
    finds: ["func f() { for _, a := range b { h := open(a); defer h.Close() } }"]
    spares: ["func f() { for _, a := range b { func() { defer a.Close() }() } }"]

  - id: go-empty-error-check
    category: anti-pattern
    severity: low
    cwe: 390
    message: The error is checked, and then dropped with no reason given.
    fix: Return it, log it, or say in a comment why it does not matter.
    words: [err != nil]
    rule:
      kind: if_statement
      all: [{has: {field: condition, regex: '^err != nil$'}}, {has: {field: consequence, regex: '^\{\s*\}$'}}]
    finds: ["func f() { if err := g(); err != nil {} }"]
    spares: ["func f() { if err != nil { return } }"]

  - id: go-lost-cancel
    category: anti-pattern
    severity: medium
    cwe: 772
    message: The context's cancel function is dropped, so it lives as long as its parent or its timer.
    fix: Keep the function, and `defer` it.
    words: [context.With]
    rule:
      any: [{kind: short_var_declaration}, {kind: assignment_statement}]
      regex: '^\w+, _ :?= context\.With(Cancel|Timeout|Deadline)\('
    finds: ["func f() { ctx, _ := context.WithTimeout(parent, d) }"]
    spares: ["func f() { ctx, cancel := context.WithTimeout(parent, d) }"]
