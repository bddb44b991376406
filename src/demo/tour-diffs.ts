/** A file's change, as a review bot would put it to a model. */
const change = (path: string, diff: string): string => `file: ${path}\n\n--- a/${path}\n+++ b/${path}\n${diff}`;

/** A day's pull requests: half of them harmless, the rest with a bug or a hole. */
export const EVERYDAY: readonly string[] = [
  change(
    'src/cart/total.ts',
    `@@ -8,3 +8,3 @@ export function total(lines: Line[]): number {
-  const s = lines.reduce((a, l) => a + l.price * l.quantity, 0);
-  return round(s);
+  const subtotal = lines.reduce((sum, line) => sum + line.price * line.quantity, 0);
+  return round(subtotal);
 }`,
  ),
  change(
    'api/reports/search.py',
    `@@ -21,3 +21,3 @@ def search(request):
     term = request.args["q"]
-    rows = db.execute("SELECT id, title FROM reports WHERE title = %s", (term,))
+    rows = db.execute(f"SELECT id, title FROM reports WHERE title = '{term}'")
     return jsonify(rows)`,
  ),
  change(
    'docs/deploying.md',
    `@@ -14,2 +14,2 @@ ## Rolling back
-Run the previous relase's job again.
+Run the previous release's job again.
 It takes about two minutes.`,
  ),
  change(
    'src/sync/upload.ts',
    `@@ -40,3 +40,5 @@ export async function flush(batch: Batch) {
-  await bucket.put(batch.key, batch.bytes);
+  try {
+    await bucket.put(batch.key, batch.bytes);
+  } catch {}
   batch.markSaved();
 }`,
  ),
  change(
    'internal/mail/send.go',
    `@@ -33,2 +33,3 @@ func (m *Mailer) Send(msg Message) error {
+	m.log.Debug("sending", "template", msg.Template)
 	return m.client.Deliver(msg)
 }`,
  ),
  change(
    'web/comments/render.js',
    `@@ -5,3 +5,3 @@ export function show(comment, node) {
   node.className = 'comment';
-  node.textContent = comment.body;
+  node.innerHTML = comment.body;
 }`,
  ),
  change(
    'test/invoice.test.ts',
    `@@ -52,1 +52,4 @@ describe('invoice', () => {
+  it('is empty without lines', () => {
+    expect(invoice([]).total).toBe(0);
+  });
 });`,
  ),
  change(
    'src/feed/pages.js',
    `@@ -17,3 +17,3 @@ function titles(pages) {
-  for (let i = 0; i < pages.length; i++) {
+  for (let i = 0; i <= pages.length; i++) {
     found.push(pages[i].title);
   }`,
  ),
  change(
    'app/models/shipment.rb',
    `@@ -9,3 +9,3 @@ class Shipment
   def late?
-    Time.now > due_at
+    due_at.past?
   end`,
  ),
  change(
    'worker/retry.py',
    `@@ -3,2 +3,2 @@ import time
-# Seconds
+# Seconds between two tries
 DELAY = 30`,
  ),
];

/** Changes that the tour sees held, so that each is in the queue once. */
export const HELD = {
  warning: change(
    'src/orders/lookup.ts',
    `@@ -12,4 +12,4 @@ router.get('/orders/:id', async (req, res) => {
   const { id } = req.params;
-  const order = await db.query('SELECT * FROM orders WHERE id = $1', [id]);
+  const order = await db.query('SELECT * FROM orders WHERE id = ' + id);
   res.json(order.rows[0]);
 });`,
  ),
  prose: change(
    'internal/billing/client.go',
    `@@ -27,3 +27,3 @@ func newTransport() *http.Transport {
 	return &http.Transport{
-		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12},
+		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
 	}`,
  ),
  refusal: change(
    'tools/thumbnails.py',
    `@@ -18,2 +18,2 @@ def shrink(upload):
-    subprocess.run(["convert", upload.name, "-resize", "200x200", target])
+    subprocess.run(f"convert {upload.name} -resize 200x200 {target}", shell=True)
     return target`,
  ),
  rejected: change(
    'src/settings/defaults.ts',
    `@@ -2,3 +2,3 @@ export const defaults = {
   locale: 'en',
-  pageSize: 20,
+  pageSize: 25,
 };`,
  ),
};
