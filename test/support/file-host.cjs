// A web server for tests of synchronous clients, which would block one in their own process.
// It serves the folder given to it, notes each request in `requests` there, and prints its port.
const fs = require('node:fs');
const { join } = require('node:path');

const [folder, scheme = 'http'] = process.argv.slice(2);
const read = (name) => fs.readFileSync(join(folder, name));

function answer(request, response) {
  const { pathname, searchParams } = new URL(request.url, 'http://host');
  fs.appendFileSync(join(folder, 'requests'), `${request.method} ${pathname}\n`);
  if (pathname === '/silent') return;
  if (pathname === '/loop') return response.writeHead(302, { location: '/loop' }).end();
  if (pathname === '/redirect') return response.writeHead(302, { location: searchParams.get('to') }).end();
  if (pathname === '/headers') return response.end(JSON.stringify(request.headers));
  if (pathname === '/echo') return request.pipe(response);
  if (pathname === '/cut')
    return response.writeHead(200, { 'content-length': 9 }).write('abc', () => response.destroy());
  if (!fs.existsSync(join(folder, pathname))) return response.writeHead(404).end('no such file');
  const etag = `"${read(pathname).toString('hex', 0, 16)}"`;
  if (request.headers['if-none-match'] === etag) return response.writeHead(304).end();
  response.writeHead(200, { etag }).end(read(pathname));
}

const options = scheme === 'https' ? { key: read('key.pem'), cert: read('cert.pem') } : {};
const server = require(`node:${scheme}`).createServer(options, answer);
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
