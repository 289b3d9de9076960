# An image with the command and nothing else, which runs as an ordinary user. docs/production.md says how to use it.
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin pointsman
RUN scripts/assemble-image target/release/pointsman /image
RUN mkdir /cache

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /cache /var/cache/pointsman
USER 65532:65532
ENV PATH=/usr/local/bin POINTSMAN_CACHE=/var/cache/pointsman
VOLUME /var/cache/pointsman
EXPOSE 9001
ENTRYPOINT ["/usr/local/bin/pointsman"]
CMD ["serve", "--http", "0.0.0.0:9001"]
