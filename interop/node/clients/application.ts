// An application that connects with the official client's OAuth support, and keeps what it is given in memory.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import {
  Client,
  type OAuthClientMetadata,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";

export class Application implements OAuthClientProvider {
  readonly redirectUrl: string;
  readonly clientMetadata: OAuthClientMetadata;
  readonly #server: URL;
  readonly #state = randomUUID();
  #client: StoredOAuthClientInformation | undefined;
  #tokens: StoredOAuthTokens | undefined;
  #discovery: OAuthDiscoveryState | undefined;
  #consentPage: URL | undefined;
  #verifier = "";

  constructor(name: string, server: string, redirectUrl: string) {
    this.#server = new URL(server);
    this.redirectUrl = redirectUrl;
    this.clientMetadata = {
      client_name: name,
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    };
  }

  state = () => this.#state;
  clientInformation = () => this.#client;
  tokens = () => this.#tokens;
  discoveryState = () => this.#discovery;
  codeVerifier = () => this.#verifier;

  saveClientInformation(client: StoredOAuthClientInformation): void {
    this.#client = client;
  }

  saveTokens(tokens: StoredOAuthTokens): void {
    this.#tokens = tokens;
  }

  saveDiscoveryState(discovery: OAuthDiscoveryState): void {
    this.#discovery = discovery;
  }

  saveCodeVerifier(verifier: string): void {
    this.#verifier = verifier;
  }

  redirectToAuthorization(consentPage: URL): void {
    this.#consentPage = consentPage;
  }

  /** Is refused, discovers the server's metadata, registers, and gives the page to show its user. */
  async begin(): Promise<URL> {
    await assert.rejects(this.listTools(), UnauthorizedError);
    assert.ok(this.#consentPage);
    assert.equal(this.#consentPage.origin, this.#server.origin);
    return this.#consentPage;
  }

  async finish(callback: URLSearchParams): Promise<void> {
    assert.equal(callback.get("state"), this.#state);
    await this.#transport().finishAuth(callback);
  }

  async listTools(): Promise<string[]> {
    const client = new Client(
      { name: "paddock-interop", version: "1" },
      { versionNegotiation: { mode: "auto" } },
    );
    try {
      await client.connect(this.#transport());
      return (await client.listTools()).tools.map((tool) => tool.name);
    } finally {
      await client.close();
    }
  }

  /** Goes to the token endpoint behind the client's back, and gives the error that it answers with. */
  async tokenError(form: Record<string, string>): Promise<unknown> {
    const body = new URLSearchParams({ client_id: this.#client?.client_id ?? "", ...form });
    const response = await fetch(new URL("/token", this.#server), { method: "POST", body });
    return ((await response.json()) as { error?: string }).error;
  }

  #transport(): StreamableHTTPClientTransport {
    return new StreamableHTTPClientTransport(this.#server, { authProvider: this });
  }
}
