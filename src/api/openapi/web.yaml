components:
  schemas:
    Session:
      <<: *closed
      properties:
        user: *text
        uid: {type: integer}
        administrator: {type: boolean}
        clusters: {type: array, items: {type: string}, description: "Those with jobs, of the caller's"}
        version: {type: string}
        can_sign_out: {type: boolean, description: Whether a cookie proves the caller}
    SignInLink:
      <<: *closed
      properties: {url: {type: string}, expires: *time}
    ServerStatus:
      <<: *closed
      properties:
        agents:
          <<: *closed
          type: [object, "null"]
          description: Null from a local jobtrail web
          properties:
            known: {type: integer}
            silent: {type: integer}
            silent_after_seconds: {type: number}
            silent_nodes:
              type: array
              description: The 1000 that were heard from last
              items: {<<: *closed, properties: {cluster: *text, node: *text, last_heard: *time}}
        sinks:
          type: [array, "null"]
          description: "Null from a local jobtrail web, and for the administrators of an [access.NAME]"
          items: {<<: *closed, properties: {name: *text, lag_bytes: *integer, lag_seconds: *number,
            failing: *flag}}

paths:
  /api/v1/session:
    get:
      summary: Who the caller is
      security: [{munge: []}, {session: []}, {}]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/Session"}}}}
        default: *refusal
  /api/v1/session/link:
    get:
      summary: A short-lived link that signs a browser in as the caller, once
      security: [{munge: []}, {}]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/SignInLink"}}}}
        default: *refusal
  /api/v1/session/begin:
    post:
      summary: Trades a link's fragment, as the bearer token, for a cookie
      security: [{token: []}]
      responses:
        "200": {description: OK, content: {application/json: {schema: *closed}}}
        default: *refusal
  /api/v1/session/end:
    post:
      summary: Signs out
      security: [{session: []}]
      responses:
        "200": {description: OK, content: {application/json: {schema: *closed}}}
        default: *refusal
  /api/v1/status:
    get:
      summary: "Silent agents and the lag of each sink, for administrators"
      security: [{munge: []}, {session: []}, {}]
      responses:
        "200": {description: OK, content: {application/json: {schema:
          {$ref: "#/components/schemas/ServerStatus"}}}}
        default: *refusal
