// Writes the types of the HTTP API from the OpenAPI document that the binary serves.

import { writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";
import { repository, startStudio } from "./processes.mjs";

const studio = await startStudio(`${repository}/examples/rates`);
const document = await (await fetch(`${studio.origin}/v1/openapi.json`)).json();
await studio.stop();
// This says only which members go together, and the generator would make the whole type unknown for it.
delete document.components.schemas.Upload.anyOf;
const types = await openapiTS(document, { defaultNonNullable: false, emptyObjectsUnknown: true });
writeFileSync(`${repository}/studio/src/api/openapi.d.ts`, astToString(types));
