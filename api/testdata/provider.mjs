// A real OpenID Connect provider on loopback. Its arguments are the folder in which
// the package oidc-provider is installed, its issuer, and its keys as a JWK set.
import { createRequire } from "node:module";
import { join } from "node:path";
import { argv, stdout } from "node:process";
import { pathToFileURL } from "node:url";

const [installed, issuer, keys] = argv.slice(2);
const module = createRequire(join(installed, "package.json")).resolve("oidc-provider");
const { default: Provider } = await import(pathToFileURL(module).href);

const client = (id) => ({ client_id: id, client_secret: "secret", redirect_uris: ["https://game.invalid/back"] });
const provider = new Provider(issuer, {
  clients: ["phone", "browser", "another game"].map(client),
  jwks: JSON.parse(keys),
  cookies: { keys: ["only for tests"] },
});
const server = provider.listen(0, "127.0.0.1", () => stdout.write(`listening on ${server.address().port}\n`));
