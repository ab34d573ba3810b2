languages: [java]

utils:
  function: {any: [{kind: method_declaration}, {kind: constructor_declaration}, {kind: lambda_expression}]}
  loop: {any: [{kind: for_statement}, {kind: enhanced_for_statement}, {kind: while_statement}, {kind: do_statement}]}
  first-argument: {has: {field: arguments, has: {nthChild: 1, pattern: $VALUE}}}
  input:
    any:
      - kind: method_invocation
        regex: '^(req|request|\w+Request)\.get(Parameter\w*|Header|QueryString|Cookies|PathInfo)\('
      - kind: identifier
        inside: {kind: formal_parameter, field: name, regex: '(?s)@(RequestParam|PathVariable|RequestHeader|QueryParam|PathParam)\b.*\bString\s'}
  number: {kind: method_invocation, regex: '^(Integer|Long|Double|Boolean|UUID)\.(parse\w+|valueOf|fromString)\('}
  statement:
    kind: method_invocation
    has: {field: name, regex: '^(execute(Query|Update)?|prepare(Statement|Call)|create(Native)?Query|queryFor\w+)$'}
    matches: first-argument

rules:
  - id: java-sql-injection
    category: unsafe
    severity: high
    cwe: 89
    message: Input from a request becomes part of an SQL statement.
    fix: Use a `PreparedStatement`, and set the value as a parameter.
    words: [execute, prepare, Query, queryFor]
    taint:
      source: {matches: input}
      sink: {matches: statement}
      evidence: '(?i)"\s*(select|insert|update|delete|from)\s'
      sanitizer: {matches: number}
    finds:
      - "class A { void f() { String n = request.getParameter(\"n\"); s.executeQuery(\"SELECT \" + n); } }"
      - "class A { void f(@RequestParam String n) { s.executeQuery(\"SELECT \" + n); } }"
    spares: ["class A { void f(@RequestParam String n) { db.queryForList(\"SELECT ?\", n); } }"]

  - id: java-command-injection
    category: unsafe
    severity: high
    cwe: 78
    message: Input from a request becomes part of a command.
    fix: Use a `ProcessBuilder` with a fixed program, and the value as one argument.
    words: [.exec(, ProcessBuilder]
    taint:
      source: {matches: input}
      sink:
        any:
          - {kind: method_invocation, has: {field: name, regex: ^exec$}, matches: first-argument}
          - {kind: object_creation_expression, regex: '^new ProcessBuilder\("(/bin/)?((ba)?sh|cmd)'}
      sanitizer: {matches: number}
    finds: ["class A { void f() { Runtime.getRuntime().exec(\"ping \" + request.getParameter(\"h\")); } }"]
    spares: ["class A { void f() { new ProcessBuilder(\"ping\", request.getParameter(\"h\")); } }"]

  - id: java-path-traversal
    category: unsafe
    severity: high
    cwe: 22
    message: Input from a request chooses a file's path.
    fix: Keep only its last part, or check that the normalised path stays inside its folder.
    words: [new File, Paths.get, Path.of]
    taint:
      source: {matches: input}
      sink:
        any:
          - {kind: object_creation_expression, has: {field: type, regex: '^File((In|Out)putStream|Reader|Writer)?$'}}
          - {kind: method_invocation, regex: '^(Paths\.get|Path\.of)\('}
      sanitizer: {any: [{matches: number}, {kind: method_invocation, has: {field: name, regex: '^get(File)?Name$'}}]}
    finds: ["class A { void f(@PathVariable String n) { new FileInputStream(dir + n); } }"]
    spares: ["class A { void f(@PathVariable long n) { new FileInputStream(dir + n); } }"]

  - id: java-formatted-sql
    category: unsafe
    severity: medium
    cwe: 89
    message: A value is joined into an SQL statement, between quotes.
    fix: Use a `PreparedStatement`, and set the value as a parameter.
    words: ["'\" +", "'\"+"]
    rule: {matches: statement}
    constraints: {VALUE: {kind: binary_expression, regex: '''"\s*\+\s*[a-z]'}}
    finds: ["class A { void f() { s.executeQuery(\"SELECT * FROM t WHERE n = '\" + n + \"'\"); } }"]
    spares: ["class A { void f() { s.executeQuery(\"SELECT * FROM \" + table); log(\"'\" + n); } }"]

  - id: java-weak-cipher
    category: unsafe
    severity: medium
    cwe: 327
    message: This cipher is broken, or its mode shows patterns in the text.
    fix: Use "AES/GCM/NoPadding".
    words: [Cipher.getInstance]
    rule: {kind: method_invocation, regex: '^Cipher\.getInstance\("(DES|RC[24]|Blowfish|AES"|AES/ECB)'}
    finds: ["class A { Object c = Cipher.getInstance(\"AES\"); }"]
    spares: ["class A { Object c = Cipher.getInstance(\"AES/GCM/NoPadding\"); }"]

  - id: java-secret
    category: unsafe
    severity: high
    cwe: 798
    message: A password or a key seems to be written in the code.
    fix: Read it from the environment or a store of secrets, and replace this one.
    rule:
      kind: variable_declarator
      regex: '(?i)^\w*(password|passwd|secret|(secret|api|access|private)_?key|(auth|access|api)_?token)\s*=\s*"[^\s"{}<>]{12,}"$'
      all: [{regex: '".*\d'}]
      not: {regex: '(?i)example|change|dummy|your|xxx|test|://'}
    finds: ["class A { String apiKey = \"k9f2m1x8q7w3z5v4\"; }"]
    spares: ["class A { String PASSWORD = \"db.user.password\"; }"]

  - id: java-concatenation-in-loop
    category: slow
    severity: low
    message: Each turn copies the whole string, so the loop takes quadratic time.
    fix: Use a `StringBuilder`.
    words: [+=]
    rule:
      pattern: $TEXT += $_
      inside:
        matches: loop
        stopBy: {matches: function}
        follows:
          kind: local_variable_declaration
          stopBy: end
          regex: '^String\s'
          has: {kind: variable_declarator, has: {field: name, pattern: $TEXT}}
    finds: ["class A { void f() { String s = \"\"; for (String a : b) { s += a; } } }"]
    spares: ["class A { void f() { int n = 0; for (int a : b) { String s = \"\"; s += a; n += a; } } }"]

  - id: java-regexp-in-loop
    category: slow
    severity: low
    message: The same pattern is compiled on every turn of the loop.
    fix: Compile it once, into a constant.
    words: [Pattern.compile]
    rule: {pattern: Pattern.compile($VALUE), inside: {kind: block, stopBy: {matches: function}, inside: {matches: loop}}}
    constraints: {VALUE: {kind: string_literal}}
    finds: ["class A { void f() { for (String a : b) { Pattern.compile(\"a+\").matcher(a); } } }"]
    spares: ["class A { void f() { for (String a : b) { Pattern.compile(a); } } }"]

  - id: java-string-identity
    category: anti-pattern
    severity: medium
    cwe: 597
    message: "`==` compares identity, which equal strings need not share."
    fix: Use `equals`.
    words: ['= "', '" ==', '" !=']
    rule: {kind: binary_expression, has: {kind: string_literal}, all: [{has: {field: operator, regex: '^[=!]=$'}}]}
    finds: ["class A { boolean b = name == \"a\"; }"]
    spares: ["class A { String b = name + \"a\"; }"]

  - id: java-swallowed-error
    category: anti-pattern
    severity: low
    cwe: 390
    message: Every error of three or more statements is dropped, with no trace and no reason given.
    fix: Catch only what is expected, log it, or say in a comment why it does not matter.
    words: [catch]
    rule:
      kind: catch_clause
      regex: '^catch\s*\((final )?(Exception|Throwable|RuntimeException) \w+\)\s*\{\s*\}$'
      not: {regex: '(?i)ignor|unused|expected'}
      inside: {kind: try_statement, has: {field: body, has: {nthChild: 3}}}
    finds: ["class A { void f() { try { g(); h(); i(); } catch (Exception e) {} } }"]
    spares:
      - "class A { void f() { try { g(); h(); i(); } catch (Exception ignored) {} } }"
      - "class A { void f() { try { socket.close(); } catch (Exception e) {} } }"

  - id: java-return-in-finally
    category: anti-pattern
    severity: medium
    cwe: 584
    message: A `return` in `finally` drops any exception that is on its way.
    fix: Return after the `try` statement.
    words: [finally]
    rule: {kind: return_statement, inside: {kind: finally_clause, stopBy: {matches: function}}}
    finds: ["class A { int f() { try { g(); } finally { return 1; } } }"]
    spares: ["class A { int f() { try { return 1; } finally { g(); } } }"]

  - id: java-equals-without-hash
    category: anti-pattern
    severity: medium
    cwe: 581
    message: The class defines `equals` but no `hashCode`, so maps and sets lose equal objects.
    fix: Define `hashCode` from the same fields.
    words: [boolean equals]
    rule:
      kind: method_declaration
      all: [{has: {field: name, regex: ^equals$}}, {has: {field: parameters, regex: '^\((final )?Object \w+\)$'}}, {has: {kind: block}}]
      inside:
        kind: class_body
        not: {has: {kind: method_declaration, has: {field: name, regex: ^hashCode$}}}
        inside: {kind: class_declaration, not: {has: {kind: superclass}}}
    finds: ["class A { public boolean equals(Object o) { return true; } }"]
    spares: ["class A { public boolean equals(Object o) { return true; } public int hashCode() { return 1; } }"]
