FROM node:22-slim AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

FROM node:22-slim
# package.json marks the bundle as ES modules.
COPY --from=build /source/package.json /source/LICENSE /opt/closeout/
COPY --from=build /source/dist /opt/closeout/dist
USER 65532:65532
ENTRYPOINT ["node", "/opt/closeout/dist/closeout.js"]
